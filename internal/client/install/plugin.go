package install

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"time"
)

// WritePlugin writes the Claude Code plugin as a .tar.gz that holds one folder. Claude Code loads it from
// ~/.claude/skills. A plugin marketplace would not do, because it cannot name a server on loopback or plain HTTP.
func (s Server) WritePlugin(w io.Writer, skill []byte) error {
	manifest, err := encode(struct {
		about
		Servers map[string]remote `json:"mcpServers"`
	}{s.about(), map[string]remote{name: {"http", s.Endpoint}}})
	if err != nil {
		return err
	}
	stamp := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) // fixed, so that equal contents give equal bytes
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	add := func(path string, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(content)), ModTime: stamp}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	return errors.Join(add(".claude-plugin/plugin.json", manifest), add("skills/"+name+"/SKILL.md", skill), archive.Close(), zipped.Close())
}
