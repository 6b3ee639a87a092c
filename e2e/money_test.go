package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const invoiceObject = `{"label":"Invoice","sharingModel":"public_read_write","fields":{"name":{"type":"text"},
	"total":{"type":"currency","scale":2},"paid":{"type":"currency","scale":2},"refund":{"type":"currency","scale":2},
	"open":{"type":"formula","expression":"record.total - record.paid"},
	"share":{"type":"formula","scale":2,"expression":"(record.paid - record.total) / 20"}},
	"validations":[{"name":"refund_fits","type":"script","condition":"record.refund > record.total - record.paid","message":"The refund is too high."}]}`

func TestMoneyIsExact(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "invoice", invoiceObject),
		harness.NewItem("dataset", "billing", `{"label":"Billing","object":"invoice","dimensions":[{"name":"name","field":"name"}],
			"measures":[{"name":"refunded","aggregate":"sum","field":"refund"}]}`),
		harness.NewItem("dashboard", "billing", `{"label":"Billing","widgets":[{"id":"refunded","type":"metric","dataset":"billing","values":["refunded"]}]}`),
	)
	var exact []string
	for cents := 1; cents <= 500; cents++ {
		exact = append(exact, fmt.Sprintf(`{"total":%d.%02d,"paid":100,"refund":%d.%02[2]d}`, 100+cents/100, cents%100, cents/100))
	}
	agent := s.Admin.NewKey("data:read", "data:write")
	agent.Must("POST", "/api/v1/data/invoice", "["+strings.Join(exact, ",")+"]")
	hasStatus(t, agent.Do("POST", "/api/v1/data/invoice", `{"total":100.10,"paid":100,"refund":0.11}`), 422, "The refund is too high.")

	found := agent.MustTool("query_records", `{"objectName":"invoice","where":{"open":0.1},"fields":["open","share"]}`)
	wantJSONAt(t, found, "records", `[{"open":0.1,"share":-0.01}]`)
	hasStatus(t, s.Admin.Do("GET", "/console/app/dashboards/billing", nil), 200, "1,252.50")
}

func TestATypedAmountIsNotRoundedInSilence(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "invoice", invoiceObject),
		harness.LineFlow("bill", `"type":"screen","variables":[{"name":"deposit","type":"number","isInput":true}]`, `{}`,
			`"type":"screen","config":{"fields":[{"name":"amount","type":"currency"},{"name":"rate","type":"number"}]}`,
			`"type":"assignment","config":{"assignments":{"due":"{amount}"}}`,
			`"type":"create_record","config":{"objectName":"invoice","fields":{"total":"{due}","paid":"{deposit}","refund":"{amount * rate}"}}`),
		harness.NewItem("action", "bill", `{"label":"Bill","type":"flow","target":"bill","params":[{"name":"deposit","type":"number"}],
			"ai":{"exposed":true,"description":"Asks for an amount and writes an invoice for that amount."}}`),
	)
	agent := s.Admin.NewKey("data:read", "actions:execute")
	if got := agent.Tool("run_action", `{"actionName":"bill","params":{"deposit":0.125}}`); !got.IsError || !strings.Contains(got.Raw, "params.deposit") {
		t.Fatalf("a parameter with three decimals: %s", got.Raw)
	}
	run := agent.MustTool("run_action", `{"actionName":"bill","params":{"deposit":0.12}}`).Get("result.runId").Str
	if got := agent.Tool("resume_run", `{"runId":"`+run+`","inputs":{"amount":1.234,"rate":0.125}}`); !got.IsError || !strings.Contains(got.Raw, "inputs.amount") {
		t.Fatalf("an answer with three decimals: %s", got.Raw)
	}
	agent.MustTool("resume_run", `{"runId":"`+run+`","inputs":{"amount":1.24,"rate":0.125}}`)
	wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"invoice","fields":["total","paid","refund"]}`), "records", `[{"total":1.24,"paid":0.12,"refund":0.16}]`)
}

func TestATypedAmountIsFollowedThroughSubflows(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "invoice", invoiceObject),
		harness.LineFlow("book", `"type":"autolaunched","variables":[{"name":"sum","type":"number","isInput":true}]`, `{}`,
			`"type":"create_record","config":{"objectName":"invoice","fields":{"total":"{sum}"}}`),
		harness.LineFlow("ask", `"type":"screen","variables":[{"name":"answer","type":"number","isOutput":true}]`, `{}`,
			`"type":"screen","config":{"fields":[{"name":"amount","type":"number"}]}`,
			`"type":"assignment","config":{"assignments":{"answer":"{amount}"}}`),
		harness.LineFlow("bill", `"type":"screen"`, `{}`,
			`"type":"subflow","config":{"flowName":"ask"}`,
			`"type":"subflow","config":{"flowName":"book","input":{"sum":"{n1.answer}"}}`),
		harness.NewItem("action", "bill", `{"label":"Bill","type":"flow","target":"bill",
			"ai":{"exposed":true,"description":"Asks for an amount and writes an invoice for that amount."}}`),
	)
	agent := s.Admin.NewKey("data:read", "actions:execute")
	run := agent.MustTool("run_action", `{"actionName":"bill"}`).Get("result.runId").Str
	if got := agent.Tool("resume_run", `{"runId":"`+run+`","inputs":{"amount":1.234}}`); !got.IsError || !strings.Contains(got.Raw, "inputs.amount") {
		t.Fatalf("an answer with three decimals: %s", got.Raw)
	}
	agent.MustTool("resume_run", `{"runId":"`+run+`","inputs":{"amount":1.24}}`)
	hasStatus(t, s.Admin.PostForm("/console/app/flows/book", url.Values{"was.sum": {""}, "f.sum": {"1.234"}}), 422, "decimal")
	wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"invoice","fields":["total"]}`), "records", `[{"total":1.24}]`)
}
