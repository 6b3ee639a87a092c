package install

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// bundleManifest is the manifest.json of an MCP bundle.
type bundleManifest struct {
	ManifestVersion string `json:"manifest_version"`
	about
	DisplayName string `json:"display_name"`
	Server      struct {
		Type       string  `json:"type"`
		EntryPoint string  `json:"entry_point"`
		Command    command `json:"mcp_config"`
	} `json:"server"`
	ToolsGenerated bool `json:"tools_generated"`
	Compatibility  struct {
		Platforms []string `json:"platforms"`
	} `json:"compatibility"`
	// Settings are what the client asks the person for when it installs the bundle.
	Settings struct {
		URL setting `json:"url"`
		Key setting `json:"key"`
	} `json:"user_config"`
}

type command struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

type setting struct {
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
	Sensitive   bool   `json:"sensitive,omitzero"`
	Default     string `json:"default,omitzero"`
}

// Platform names the kind of computer on which a bundle made by this program runs.
func Platform() string {
	return cmp.Or(map[string]string{"darwin": "macOS", "windows": "Windows", "linux": "Linux"}[runtime.GOOS], runtime.GOOS) + " on " + runtime.GOARCH
}

// WriteBundle writes an .mcpb file, in which this very program relays stdio to the server.
func (s Server) WriteBundle(w io.Writer) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = program.Close() }()
	entryPoint := "server/" + filepath.Base(path)
	manifest, err := encode(s.bundleManifest(entryPoint))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	add := func(path string, mode os.FileMode, content io.Reader) error {
		// Compressing the program would keep a processor busy for seconds.
		header := &zip.FileHeader{Name: path, Method: zip.Store, Modified: time.Now()}
		header.SetMode(mode)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = io.Copy(file, content)
		}
		return err
	}
	return errors.Join(add("manifest.json", 0o644, bytes.NewReader(manifest)), add(entryPoint, 0o755, program), archive.Close())
}

func (s Server) bundleManifest(entryPoint string) bundleManifest {
	m := bundleManifest{ManifestVersion: "0.3", about: s.about(), DisplayName: title, ToolsGenerated: true}
	m.Server.Type, m.Server.EntryPoint = "binary", entryPoint
	m.Server.Command = command{"${__dirname}/" + entryPoint, []string{"stdio", "--url", "${user_config.url}"}, map[string]string{"DRAFTGATE_KEY": "${user_config.key}"}}
	m.Compatibility.Platforms = []string{runtime.GOOS}
	if runtime.GOOS == "windows" {
		m.Compatibility.Platforms[0] = "win32"
	}
	m.Settings.URL = setting{Type: "string", Title: "Address", Description: "Where the Draftgate server runs.", Required: true, Default: s.Endpoint}
	m.Settings.Key = setting{Type: "string", Title: "API key", Description: "Create one on the console's page Connect an Agent.", Required: true, Sensitive: true}
	return m
}
