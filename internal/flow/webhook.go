package flow

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/store"
)

// Accepted is the answer to a webhook or a signal. It says nothing of how the run went.
type Accepted struct {
	OK bool `json:"ok"`
	// RunID is empty if the flow's start condition does not hold.
	RunID string `json:"runId,omitzero"`
}

// Hook starts the run for an inbound webhook whose body has a valid signature.
func (s *Service) Hook(ctx context.Context, name, signed string, body []byte) (*Accepted, error) {
	// Anyone can call this, so nothing is parsed or locked before the signature holds.
	var verified *flowplan.Plan
	err := s.view(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		verified, err = s.verifyHook(tx, live, name, signed, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := shape.Limits(body); err != nil {
		return nil, err
	}
	payload, err := decodeObject(body)
	if err != nil || payload == nil {
		return nil, problem.Refuse(problem.Invalid, "", "the body is not a JSON object; post one")
	}
	answer := &Accepted{OK: true}
	err = s.update(ctx, func(data *records.Session) (err error) {
		plan := data.Catalog.Flow(name)
		if plan != verified {
			if plan, err = s.verifyHook(data.Tx, data.Catalog, name, signed, body); err != nil {
				return err
			}
		}
		g := s.newSegment(data)
		err = g.start(plan, byWebhook, subject{record: payload}, payload)
		answer.RunID = g.ID
		return err
	})
	return answer, err
}

func (s *Service) verifyHook(tx store.Reader, live *catalog.Catalog, name, signed string, body []byte) (*flowplan.Plan, error) {
	plan := live.Flow(name)
	if plan == nil || plan.Trigger.Kind != flowplan.Webhook || !plan.Def.Enabled() {
		return nil, problem.Refuse(problem.NotFound, "", "no published flow %s takes webhooks; check the address", problem.Quote(name))
	}
	return plan, s.verifySignature(tx, name, plan.Trigger.Secret, signed, body)
}

// verifySignature refuses a body that is not signed with the named secret.
func (s *Service) verifySignature(tx store.Reader, flow, secretName, signed string, body []byte) error {
	stored, err := findSecret(tx, secretName)
	if err != nil {
		return err
	}
	if stored == nil {
		slog.Warn("a webhook is refused until it has a secret that an admin has set", "flow", flow, "secret", secretName)
	} else if key, err := s.reveal(stored); err != nil {
		return err
	} else if hmac.Equal([]byte(strings.ToLower(signed)), []byte(signature(key, body))) {
		return nil
	}
	return problem.Refuse(problem.Unauthorized, "", "the signature is missing or wrong, or the flow's secret is not set; send %s: sha256=<hex HMAC-SHA256 of the body>", SignatureHeader)
}

// SignatureHeader carries the signature of a webhook's body, inbound and outbound.
const SignatureHeader = "X-Signature"

func signature(key string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
