package main

import (
	"crypto/rand"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const peerVersion = "17.4.0"

//go:embed peer
var peerScripts embed.FS

// peer is an ObjectStack server.
type peer struct {
	b *bench
	// dir holds node_modules, and run one deployment inside it.
	dir, run string
	addr     string
	env      []string
	cmd      *exec.Cmd
}

func (p *peer) exec(dir, stdin, program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.b.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (p *peer) write(path, content string) { p.b.check(os.WriteFile(path, []byte(content), 0o600)) }

var peerPackage = regexp.MustCompile(`"(@objectstack/[\w.-]+)":`)

// install gets the peer from npm. Its packages name each other by range and work
// only at one version, so all that they depend on are pinned.
func (p *peer) install() {
	if _, err := os.Stat(filepath.Join(p.dir, "node_modules", ".bin", "os")); err == nil {
		return
	}
	progress("installing ObjectStack %s into %s", peerVersion, p.dir)
	p.b.check(os.MkdirAll(p.dir, 0o700))
	direct := map[string]string{"@objectstack/cli": peerVersion, "@objectstack/spec": peerVersion}
	pinned := map[string]string{}
	for queue := slices.Sorted(maps.Keys(direct)); len(queue) > 0; queue = queue[1:] {
		needs := p.exec(p.dir, "", "npm", "view", "--json", queue[0]+"@"+peerVersion, "dependencies", "optionalDependencies", "peerDependencies")
		for _, match := range peerPackage.FindAllStringSubmatch(needs, -1) {
			if name := match[1]; direct[name] == "" && pinned[name] == "" {
				pinned[name], queue = peerVersion, append(queue, name)
			}
		}
	}
	p.write(filepath.Join(p.dir, "package.json"), string(harness.JSON(struct {
		Type         string            `json:"type"`
		Dependencies map[string]string `json:"dependencies"`
		Overrides    map[string]string `json:"overrides"`
	}{"module", direct, pinned})))
	p.exec(p.dir, "", "npm", "install", "--no-audit")
}

// deploy builds the app, and sets the peer up as for production, with its optional permission cache on.
func (p *peer) deploy(items []harness.Item) {
	run, err := os.MkdirTemp(p.dir, "run")
	p.b.check(err)
	p.run = run
	p.b.Cleanup(func() { p.stop(); _ = os.RemoveAll(run) })
	scripts, _ := fs.Sub(peerScripts, "peer") // embedded above
	p.b.check(os.CopyFS(run, scripts))
	definitions := map[string][]string{}
	for _, item := range items {
		definitions[item.Type] = append(definitions[item.Type], string(item.Definition))
	}
	p.write(filepath.Join(run, "objectstack.config.ts"), fmt.Sprintf(`import { defineStack } from "@objectstack/spec";
export default defineStack({"manifest":{"id":"com.example.bench","name":"Bench","namespace":"bench","type":"app","version":"1.0.0","engines":{"protocol":"^17"}},
"requires":["automation","triggers"],"objects":[%s],"flows":[%s]});`, strings.Join(definitions["object"], ","), strings.Join(definitions["flow"], ",")))
	p.exec(run, "", p.program(), "build")
	p.b.check(os.Mkdir(filepath.Join(run, "cwd"), 0o700))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	p.b.check(err)
	p.addr = free.Addr().String()
	p.b.check(free.Close())
	_, port, _ := net.SplitHostPort(p.addr)
	secret := func() string { return hex.EncodeToString([]byte(rand.Text() + rand.Text()))[:64] }
	p.env = append(os.Environ(), "NODE_ENV=production", "NODE_OPTIONS=--require "+filepath.Join(run, "loopback.cjs"),
		"OS_PORT="+port, "OS_AUTH_URL=http://"+p.addr, "OS_HOME="+filepath.Join(run, "home"), "OS_DATABASE_URL=file:"+p.database(),
		"OS_ARTIFACT_PATH="+filepath.Join(run, "dist", "objectstack.json"), "OS_AUTH_SECRET="+secret(), "OS_SECRET_KEY="+secret(),
		"OS_CLOUD_URL=off", "OS_OBS_EXPORTER=noop", "OS_TELEMETRY_DB=0", "BETTER_AUTH_TELEMETRY=0", "OS_DISABLE_CONSOLE=1",
		"OS_TENANT_AUDIT=0", "OS_LOG_LEVEL=warn", "OS_AUTHZ_GRANTS_CACHE_TTL_MS=60000")
}

func (p *peer) program() string  { return filepath.Join(p.dir, "node_modules", ".bin", "os") }
func (p *peer) database() string { return filepath.Join(p.run, "bench.db") }

func (p *peer) start() {
	logFile := filepath.Join(p.run, "log")
	log, err := os.Create(logFile)
	p.b.check(err)
	p.cmd = exec.Command(p.program(), "serve", "--no-ui")
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = filepath.Join(p.run, "cwd"), p.env, log, log
	p.b.check(p.cmd.Start())
	p.b.check(log.Close())
	client := harness.NewClient(p.b, "http://"+p.addr)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if health, _ := client.Try("GET", "/api/v1/health", nil); health.Status == http.StatusOK {
			return
		}
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(logFile)
			p.b.Fatalf("ObjectStack did not start (it needs Node 22):\n%s", output)
		}
	}
}

func (p *peer) stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		_ = p.cmd.Wait() // its exit code is of no interest
		p.cmd = nil
	}
}

// newPeer returns ObjectStack running the app, with no records yet.
func newPeer(b *bench, dir string, items []harness.Item) *contender {
	p := &peer{b: b, dir: dir}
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
		target: func() target { return target{p.addr, p.cmd.Process.Pid} },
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
				p.exec(p.run, lines.String(), "node", "fill.cjs", p.database(), table.name)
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
