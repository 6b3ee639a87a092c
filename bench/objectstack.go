package main

import (
	"crypto/rand"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const objectStackVersion = "17.4.0"

//go:embed objectstack
var objectStackScripts embed.FS

// objectStack is an ObjectStack server.
type objectStack struct {
	peerProcess
	// dir holds node_modules, and run one deployment inside it.
	dir, run string
	env      []string
}

func (p *objectStack) write(path, content string) {
	p.b.check(os.WriteFile(path, []byte(content), 0o600))
}

var objectStackPackage = regexp.MustCompile(`"(@objectstack/[\w.-]+)":`)

// install gets the peer from npm. Its packages name each other by range and work
// only at one version, so all that they depend on are pinned.
func (p *objectStack) install() {
	if _, err := os.Stat(filepath.Join(p.dir, "node_modules", ".bin", "os")); err == nil {
		return
	}
	progress("installing ObjectStack %s into %s", objectStackVersion, p.dir)
	p.b.check(os.MkdirAll(p.dir, 0o700))
	direct := map[string]string{"@objectstack/cli": objectStackVersion, "@objectstack/spec": objectStackVersion}
	pinned := map[string]string{}
	for queue := slices.Sorted(maps.Keys(direct)); len(queue) > 0; queue = queue[1:] {
		needs := p.b.exec(p.dir, "", "npm", "view", "--json", queue[0]+"@"+objectStackVersion, "dependencies", "optionalDependencies", "peerDependencies")
		for _, match := range objectStackPackage.FindAllStringSubmatch(needs, -1) {
			if name := match[1]; direct[name] == "" && pinned[name] == "" {
				pinned[name], queue = objectStackVersion, append(queue, name)
			}
		}
	}
	p.write(filepath.Join(p.dir, "package.json"), string(harness.JSON(struct {
		Type         string            `json:"type"`
		Dependencies map[string]string `json:"dependencies"`
		Overrides    map[string]string `json:"overrides"`
	}{"module", direct, pinned})))
	p.b.exec(p.dir, "", "npm", "install", "--no-audit")
}

// deploy builds the app, and sets the peer up as for production, with its optional permission cache on.
func (p *objectStack) deploy(items []harness.Item) {
	run, err := os.MkdirTemp(p.dir, "run")
	p.b.check(err)
	p.run = run
	p.b.Cleanup(func() { p.stop(); _ = os.RemoveAll(run) })
	scripts, _ := fs.Sub(objectStackScripts, "objectstack") // embedded above
	p.b.check(os.CopyFS(run, scripts))
	definitions := map[string][]string{}
	for _, item := range items {
		definitions[item.Type] = append(definitions[item.Type], string(item.Definition))
	}
	p.write(filepath.Join(run, "objectstack.config.ts"), fmt.Sprintf(`import { defineStack } from "@objectstack/spec";
export default defineStack({"manifest":{"id":"com.example.bench","name":"Bench","namespace":"bench","type":"app","version":"1.0.0","engines":{"protocol":"^17"}},
"requires":["automation","triggers"],"objects":[%s],"flows":[%s]});`, strings.Join(definitions["object"], ","), strings.Join(definitions["flow"], ",")))
	p.b.exec(run, "", p.program(), "build")
	p.b.check(os.Mkdir(filepath.Join(run, "cwd"), 0o700))

	p.addr = p.b.freeAddr()
	_, port, _ := net.SplitHostPort(p.addr)
	secret := func() string { return hex.EncodeToString([]byte(rand.Text() + rand.Text()))[:64] }
	p.env = append(os.Environ(), "NODE_ENV=production", "NODE_OPTIONS=--require "+filepath.Join(run, "loopback.cjs"),
		"OS_PORT="+port, "OS_AUTH_URL=http://"+p.addr, "OS_HOME="+filepath.Join(run, "home"), "OS_DATABASE_URL=file:"+p.database(),
		"OS_ARTIFACT_PATH="+filepath.Join(run, "dist", "objectstack.json"), "OS_AUTH_SECRET="+secret(), "OS_SECRET_KEY="+secret(),
		"OS_CLOUD_URL=off", "OS_OBS_EXPORTER=noop", "OS_TELEMETRY_DB=0", "BETTER_AUTH_TELEMETRY=0", "OS_DISABLE_CONSOLE=1",
		"OS_TENANT_AUDIT=0", "OS_LOG_LEVEL=warn", "OS_AUTHZ_GRANTS_CACHE_TTL_MS=60000")
}

func (p *objectStack) program() string  { return filepath.Join(p.dir, "node_modules", ".bin", "os") }
func (p *objectStack) database() string { return filepath.Join(p.run, "bench.db") }

func (p *objectStack) start() {
	cmd := exec.Command(p.program(), "serve", "--no-ui")
	cmd.Dir, cmd.Env = filepath.Join(p.run, "cwd"), p.env
	p.launch(cmd, "/api/v1/health")
}

// newObjectStack returns ObjectStack running the app, with no records yet.
func newObjectStack(b *bench, dir string, items []harness.Item) *contender {
	p := &objectStack{peerProcess: peerProcess{b: b}, dir: dir}
	p.install()
	p.deploy(items)
	p.start()
	browser := harness.NewClient(b, "http://"+p.addr).With("Origin", "http://"+p.addr)
	signedUp := browser.Do("POST", "/api/v1/auth/sign-up/email", fmt.Sprintf(`{"email":%q,"password":%q,"name":"Admin"}`, harness.AdminEmail, harness.Password))
	cookie, _, _ := strings.Cut(signedUp.Header.Get("Set-Cookie"), ";")
	key := browser.With("Cookie", cookie).Must("POST", "/api/v1/keys", `{"name":"bench"}`).Get("data.key").Str
	agent := harness.NewClient(b, "http://"+p.addr).With("X-Api-Key", key)
	as := credentialOf(agent)
	save := func(c *connection, item harness.Item) answer {
		return c.rest(as, "PUT", "/api/v1/meta/"+item.Type+"/"+item.Name+"?mode=draft", string(item.Definition)).has(`"state":"draft"`)
	}
	return &contender{
		name: "ObjectStack", agent: agent, as: as,
		target: p.target,
		stop:   p.stop, start: p.start,
		fill: func(tables []*taskTable, projectID string) map[string][]string {
			ids := map[string][]string{}
			for _, table := range tables {
				agent.MustTool("create_record", fmt.Sprintf(`{"objectName":%q,"data":%s}`, table.name, taskAt(0).json(projectID)))
			}
			p.stop()
			for _, table := range tables {
				var lines strings.Builder
				for i := range table.size {
					id := rand.Text()[:16]
					ids[table.name] = append(ids[table.name], id)
					fmt.Fprintf(&lines, "{\"id\":%q,%s\n", id, taskAt(i).json(projectID)[1:])
				}
				p.b.exec(p.run, lines.String(), "node", "fill.cjs", p.database(), table.name)
			}
			p.start()
			return ids
		},
		saveDraft: save,
		publish: func(c *connection, item harness.Item, _ answer) error {
			return c.rest(as, "POST", "/api/v1/meta/"+item.Type+"/"+item.Name+"/publish", "{}").has(`"success":true`).err
		},
	}
}
