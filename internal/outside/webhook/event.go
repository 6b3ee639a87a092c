package webhook

import (
	"cmp"
	"crypto/sha256"
	"strings"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/platform/secrets"
)

// maxBodyBytes bounds a body after decompression.
const maxBodyBytes = 4 << 20

// Event is what a verified request says.
type Event struct {
	// Body is an object, a list, or text such as XML.
	Body any
	// IsForm is set if the body's values are all text, since it was a form.
	IsForm bool
	// Challenge is set if the sender only checks the address, and wants this back.
	Challenge string
	// Silent is set if the sender shows any answer to a person, and wants an empty one.
	Silent bool
	// id is the same in each delivery of the event. It is empty if a repeat cannot be told from a second event.
	id string
}

// Read returns the value of a body that has at most limit bytes, once decompressed.
func (r *Request) Read(limit int) (v any, isForm bool, err error) {
	raw, err := payload.Inflate(r.Header.Get("Content-Encoding"), r.Body, limit)
	if err != nil {
		return nil, false, err
	}
	t := payload.TypeOf(r.Header.Get("Content-Type"))
	v, err = t.Read(raw)
	return v, t.IsForm(raw), err
}

// Event reads the request.
func (v *Verified) Event() (*Event, error) {
	body, isForm, err := v.Read(maxBodyBytes)
	if err != nil {
		return nil, err
	}
	e := &Event{Body: body, IsForm: isForm, Silent: v.sender == slack && isForm}
	switch body := body.(type) {
	case nil:
		e.Body = map[string]any{}
	case []any:
	case map[string]any:
		// GitHub and Slack may send their JSON as the one field of a form.
		if inner, ok := body["payload"].(string); ok && isForm && len(body) == 1 && (v.sender == gitHub || v.sender == slack) {
			e.IsForm = false
			if e.Body, err = payload.TypeOf("").Read([]byte(inner)); err != nil {
				return nil, err
			}
		}
	default:
		if text, isText := body.(string); !isText || strings.HasPrefix(text, "{") || payload.TypeOf(v.Header.Get("Content-Type")).IsJSON() {
			return nil, problem.Refuse(problem.Invalid, "", "the body is neither a JSON object, a list nor a form; post one")
		}
	}
	if v.sender == slack && e.text("type") == "url_verification" {
		e.Challenge = e.text("challenge")
	}
	if v.sender == byAddress { // some senders quote the address that they call
		e.Body = secrets.NewHider(v.secret).Value(e.Body)
	}
	e.id = v.eventID(e)
	return e, nil
}

func (e *Event) text(name string) string {
	member, _ := value.Member(e.Body, name)
	return value.Text(member)
}

// idHeaders name a delivery, and stay the same when it is tried again.
var idHeaders = []string{"X-GitHub-Delivery", "Idempotency-Key", "X-Idempotency-Key", "Webhook-Id"}

// eventID prefers what is signed, since whoever replays a request can change the rest.
func (v *Verified) eventID(e *Event) string {
	digest := sha256.Sum256(v.Body)
	content := string(digest[:])
	switch v.sender {
	case standard:
		return v.signedID
	case stripe:
		return cmp.Or(e.text("id"), content+v.signedTime)
	case slack:
		return cmp.Or(e.text("event_id"), content+v.signedTime)
	}
	// Here only the same id with the same body is a repeat, so that a sender who reuses an id loses nothing.
	if e.text("idempotencyKey") != "" || e.text("idempotency_key") != "" {
		return content
	}
	for _, name := range idHeaders {
		if id := v.Header.Get(name); id != "" {
			return content + id
		}
	}
	return ""
}
