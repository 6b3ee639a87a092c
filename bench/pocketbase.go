package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	pocketBaseProgram   = "github.com/pocketbase/pocketbase/examples/base@v0.40.4"
	pocketBaseToolchain = "go1.27.3"
)

type pocketBaseCommand struct {
	Peer        bool   `default:"true" negatable:"" help:"Build and run PocketBase."`
	PeerDir     string `type:"path" help:"Keep PocketBase's build in this folder for the next run."`
	Connections []int  `default:"1,16" help:"The numbers of connections to try."`
	WriteEvery  int    `default:"20" help:"One operation in so many of a read scenario is an update; 0 for none."`
}

// taskServer is what both servers are asked to do.
type taskServer interface {
	target() target
	get(*connection) error
	update(*connection) error
	create(*connection) error
	list(*connection, listing) error
	contains(*connection, soughtWord) error
	search(*connection, soughtWord) error
}

func (cmd *pocketBaseCommand) run(b *bench) {
	size := max(100_000/b.Shrink, 500)
	servers := []taskServer{b.withNotes(false, size, `,"indexes":[{"fields":["status","cost"]}]`)}
	if cmd.Peer {
		servers = append(servers, newPocketBase(b, cmp.Or(cmd.PeerDir, b.TempDir()), size))
	}
	byStatus, byPriority, words := listings(size, "status"), listings(size, "priority"), soughtWords(size)
	printSidesHeader()
	// Creating comes last, since it changes the answers.
	for _, sc := range []struct {
		name       string
		writeEvery int
		run        func(taskServer, *connection) error
	}{
		{"Get", cmd.WriteEvery, taskServer.get},
		{"Indexed list with its total", cmd.WriteEvery, func(s taskServer, c *connection) error { return s.list(c, pick(c, byStatus)) }},
		{"Unindexed list with its total", cmd.WriteEvery, func(s taskServer, c *connection) error { return s.list(c, pick(c, byPriority)) }},
		{"$icontains with its total", cmd.WriteEvery, func(s taskServer, c *connection) error { return s.contains(c, pick(c, words)) }},
		{"Word search", cmd.WriteEvery, func(s taskServer, c *connection) error { return s.search(c, pick(c, words)) }},
		{"Update", 0, taskServer.update},
		{"Create", 0, taskServer.create},
	} {
		if !b.wants(sc.name) {
			continue
		}
		for _, connections := range cmd.Connections {
			var sides []side
			for i, s := range servers {
				name := []string{"Draftgate", "PocketBase"}[i]
				sides = append(sides, side{name, func() result {
					if cmd.Peer {
						defer awaitIdle(s.target()) // so that one's background work does not slow the other
					}
					return b.run(name+": "+sc.name, s.target(), connections, withWrites(sc.writeEvery, s.update, func(c *connection) error { return sc.run(s, c) }))
				}})
			}
			b.alternate(sc.name, connections, sides)
		}
	}
}

// pocketBase is PocketBase with the tasks, which a signed-in user calls.
type pocketBase struct {
	peerProcess
	restTasks
}

// newPocketBase builds the peer unless dir has it, and runs it as for production, but without its request log.
func newPocketBase(b *bench, dir string, size int) *pocketBase {
	program, data := filepath.Join(dir, "base"), filepath.Join(b.TempDir(), "pb_data")
	if _, err := os.Stat(program); err != nil {
		progress("building %s into %s", pocketBaseProgram, dir)
		b.exec(b.TempDir(), "", "env", "GOBIN="+dir, "GOTOOLCHAIN="+pocketBaseToolchain, "GOFLAGS=", "CGO_ENABLED=0", "go", "install", pocketBaseProgram)
	}
	p := &pocketBase{peerProcess{b: b, addr: b.freeAddr()}, restTasks{path: "/api/collections/tasks/records"}}
	b.exec(dir, "", program, "superuser", "upsert", harness.AdminEmail, harness.Password, "--dir", data, "--dev=false")
	b.Cleanup(p.stop)
	p.launch(exec.Command(program, "serve", "--http", p.addr, "--dir", data, "--dev=false", "--automigrate=false"), "/api/health")

	admin := p.signIn("_superusers")
	admin.Must("PATCH", "/api/settings", `{"logs":{"maxDays":0},"batch":{"enabled":true,"maxRequests":1000,"timeout":300}}`)
	admin.Must("POST", "/api/collections/users/records", fmt.Sprintf(`{"email":%q,"password":%q,"passwordConfirm":%[2]q}`, harness.AdminEmail, harness.Password))
	p.as = credentialOf(p.signIn("users"))

	const title = `{"name":"title","type":"text","required":true,"max":200}`
	const rules = `"listRule":"@request.auth.id != ''","viewRule":"@request.auth.id != ''","createRule":"@request.auth.id != ''","updateRule":"@request.auth.id != ''"`
	projects := admin.Must("POST", "/api/collections", `{"name":"projects","type":"base",`+rules+`,"fields":[`+title+`]}`).Get("id").Str
	// Draftgate indexes every lookup, so the project is indexed here too.
	admin.Must("POST", "/api/collections", fmt.Sprintf(`{"name":"tasks","type":"base",%s,"fields":[%s,{"name":"notes","type":"text"},{"name":"contact","type":"email"},
		{"name":"status","type":"select","maxSelect":1,"values":%s},{"name":"priority","type":"select","maxSelect":1,"values":%s},
		{"name":"points","type":"number","min":0},{"name":"cost","type":"number"},{"name":"due_date","type":"date"},{"name":"billable","type":"bool"},
		{"name":"project","type":"relation","maxSelect":1,"collectionId":%q},
		{"name":"created","type":"autodate","onCreate":true},{"name":"updated","type":"autodate","onCreate":true,"onUpdate":true}],
		"indexes":["CREATE INDEX by_status ON tasks (status, cost)","CREATE INDEX by_project ON tasks (project)"]}`,
		rules, title, []byte(harness.JSON(statuses)), []byte(harness.JSON(priorities)), projects))
	p.project = admin.Must("POST", "/api/collections/projects/records", `{"title":"Project"}`).Get("id").Str

	progress("filling PocketBase with %d records", size)
	for len(p.ids) < size {
		batch := make([]string, min(1000, size-len(p.ids)))
		for n := range batch {
			i := len(p.ids) + n
			batch[n] = fmt.Sprintf(`{"method":"POST","url":%q,"body":%s}`, p.path, taskAt(i).withNotes(notesAt(i), p.project))
		}
		created := admin.Must("POST", "/api/batch", `{"requests":[`+strings.Join(batch, ",")+`]}`).Get("#.body.id").Array()
		for n := range batch {
			p.ids = append(p.ids, strings.Clone(created[n].Str))
		}
	}
	return p
}

func (p *pocketBase) signIn(collection string) *harness.Client {
	client := harness.NewClient(p.b, "http://"+p.addr)
	signedIn := client.Must("POST", "/api/collections/"+collection+"/auth-with-password", fmt.Sprintf(`{"identity":%q,"password":%q}`, harness.AdminEmail, harness.Password))
	return client.With("Authorization", signedIn.Get("token").Str)
}

func (p *pocketBase) list(c *connection, l listing) error {
	filter := fmt.Sprintf("%s = %q && cost >= %d", l.field, l.value, l.from)
	return l.check(c.rest(p.as, "GET", p.path+queryOf("filter", filter, "sort", "cost", "perPage", pageSize), ""), "totalItems")
}

func (p *pocketBase) contains(c *connection, w soughtWord) error {
	return c.rest(p.as, "GET", p.path+queryOf("filter", `notes ~ "`+w.text+`"`, "perPage", pageSize), "").
		is("totalItems", w.contain).mention("notes", w.text, min(pageSize, w.contain)).err
}

// search takes the first matches, since PocketBase has no ranked search.
func (p *pocketBase) search(c *connection, w soughtWord) error {
	return c.rest(p.as, "GET", p.path+queryOf("filter", `notes ~ "`+w.text+`"`, "perPage", searchResults, "skipTotal", true), "").
		mention("notes", w.text, min(searchResults, w.contain)).err
}
