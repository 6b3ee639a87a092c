package records_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// purchases returns an admin, and a buyer who reads only the vendors that are not hidden, without their margin, with
// their account masked, and no country.
func purchases(t *testing.T) (admin, buyer client, paper string) {
	admin = start(t,
		object("country", `{"sharingModel":"public_read","fields":{"name":{"type":"text"}}}`),
		object("vault", `{"sharingModel":"public_read","enable":{"apiMethods":["create"]},"fields":{"name":{"type":"text"}}}`),
		object("vendor", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"hidden":{"type":"boolean","defaultValue":false},
			"margin":{"type":"number"},"account":{"type":"text","maskingRule":{"keepHead":0,"keepTail":2},"requiredPermissions":["manage_users"]},
			"token":{"type":"secret"},"tier":{"type":"select","options":`+options("silver", "gold")+`},"loud":{"type":"formula","expression":"upper(record.name)"},
			"country":{"type":"lookup","reference":"country"},"vault":{"type":"lookup","reference":"vault"},"parent":{"type":"lookup","reference":"vendor"}}}`),
		object("purchase", `{"sharingModel":"public_read","fields":{"title":{"type":"text"},"amount":{"type":"number"},"vendor":{"type":"lookup","reference":"vendor"},
			"rival":{"type":"lookup","reference":"vendor"},"bidders":{"type":"lookup","reference":"vendor","multiple":true}}}`),
		permission("buyer", `{"objects":{"purchase":{"allowRead":true},"vendor":{"allowRead":true},"vault":{"allowRead":true}},
			"fields":{"vendor.margin":{"readable":false},"purchase.rival":{"readable":false}},
			"rowLevelSecurity":[{"name":"open","object":"vendor","operation":"select","using":"hidden == false"}]}`))
	zenith := admin.add("vendor", `{"name":"Zenith","tier":"silver","margin":5,"account":"123456","token":"hunter2","country":%q}`, admin.add("country", `{"name":"Norway"}`))
	paper = admin.add("purchase", `{"title":"paper","amount":1,"vendor":%q}`, zenith)
	admin.add("purchase", `{"title":"ink","amount":2,"vendor":%q}`, admin.add("vendor", `{"name":"acorn","tier":"gold"}`))
	admin.add("purchase", `{"title":"gift","amount":4,"vendor":%q}`, admin.add("vendor", `{"name":"Mystery","hidden":true}`))
	admin.add("purchase", `{"title":"cash","amount":8}`)
	return admin, admin.member("buyer", "buyer"), paper
}

const byVendor = `"groupBy":["vendor.name"],"aggregations":[{"function":"sum","field":"amount"}]`

func TestQueriesAndAggregatesFollowLookups(t *testing.T) {
	admin, _, paper := purchases(t)
	admin.query("purchase", `"fields":["title","vendor.loud","vendor.country.name","vendor.loud","owner_id.email"],"where":{"vendor.country.name":"Norway"}`).
		is("records", `[{"title":"paper","vendor.loud":"ZENITH","vendor.country.name":"Norway","owner_id.email":"admin@example.com"}]`)
	own := admin.get("purchase", paper).ok()
	call(admin, admin.Records.Get, `{"objectName":"purchase","recordId":%q,"fields":["vendor.id","vendor.token"]}`, paper).
		is("@values", `[`+own.Get("vendor").Raw+`,`+admin.get("vendor", own.Get("vendor").Str).Get("token").Raw+`]`)
	admin.query("purchase", `"orderBy":[{"field":"vendor.name"}]`).is("records.#.title", `["cash","ink","gift","paper"]`)
	admin.query("purchase", `"sort":"vendor.tier DESC, -amount","limit":3`).is("records.#.title", `["ink","paper","cash"]`)
	admin.aggregate("purchase", byVendor, `"where":{"vendor.hidden":false}`).is("rows", `[{"vendor.name":"acorn","sum_amount":2},{"vendor.name":"Zenith","sum_amount":1}]`)
	admin.aggregate("purchase", `"aggregations":[{"function":"max","field":"vendor.margin","alias":"m"},{"function":"count"}]`).is("rows", `[{"m":5,"count":4}]`)
}

func TestAPathShowsNoMoreThanItsTarget(t *testing.T) {
	_, buyer, _ := purchases(t)
	buyer.query("purchase", `"fields":["vendor.name"]`).is("records.#.@values", `[["Zenith"],["acorn"],[null],[null]]`)
	buyer.query("purchase", `"where":{"vendor.name":"Mystery"}`).is("total", "0")
	buyer.query("purchase", `"where":{"vendor.name":null}`).is("records.#.title", `["gift","cash"]`)
	buyer.query("purchase", `"orderBy":["-vendor.name","amount"]`).is("records.#.title", `["paper","ink","gift","cash"]`)
	buyer.aggregate("purchase", byVendor).is("rows.#.sum_amount", `[12,2,1]`)
	buyer.query("purchase", `"fields":["vendor.account"],"limit":1`).is("records.0.@values", `["****56"]`)

	for _, c := range []struct {
		path  string
		code  problem.Code
		words string
	}{
		{"vendor.margin", problem.Invalid, `vendor has no field "margin"`},
		{"rival.name", problem.Invalid, `purchase has no field "rival"`},
		{"vendor.country.name", problem.Forbidden, "you may not read country"},
		{"vendor.vault.name", problem.Forbidden, "does not offer list on vault"},
		{"vendor.account", problem.Forbidden, "masked"},
		{"title.name", problem.Invalid, "title"},
		{"bidders.name", problem.Invalid, "bidders"},
		{"vendor.", problem.Invalid, `vendor has no field ""`},
		{"vendor.parent.parent.parent.name", problem.Invalid, "more than 3 lookups"},
	} {
		t.Run(c.path, func(t *testing.T) {
			buyer, path := buyer, `"`+c.path+`"`
			if buyer.t = t; c.words != "masked" {
				buyer.query("purchase", `"fields":[`+path+`]`).refused(c.code, c.words)
			}
			buyer.query("purchase", `"where":{`+path+`:null}`).refused(c.code, c.words)
			buyer.query("purchase", `"orderBy":[`+path+`]`).refused(c.code, c.words)
			buyer.aggregate("purchase", `"groupBy":[`+path+`],"aggregations":[{"function":"count"}]`).refused(c.code, c.words)
			buyer.aggregate("purchase", `"aggregations":[{"function":"max","field":`+path+`}]`).refused(c.code, c.words)
		})
	}
}
