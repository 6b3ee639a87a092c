package compile

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Manifest checks a manifest.
func Manifest(c *Context, manifest *metadata.Manifest) {
	if manifest.DefaultDatasource != "" && manifest.DefaultDatasource != "default" {
		c.Unsupportedf("defaultDatasource", "external data sources are not supported; leave this key out")
	}
	if manifest.Namespace == "sys" {
		c.Errorf("namespace", "the namespace sys is the platform's; choose another")
	}
}

// Namespace warns of an object whose name does not begin with its package's namespace, if there is one.
// It is only a warning, because an export mixes the objects of all packages and must import again.
func Namespace(namespace, object string) (problems problem.List) {
	switch {
	case namespace == "":
	case !strings.HasPrefix(object, namespace+"_"):
		problems.Add(problem.Invalid, "name", "the package's namespace is %s, so its objects' names begin with that; use %s", namespace, problem.Quote(namespace+"_"+object))
	case strings.Contains(object, "__"):
		problems.Add(problem.Invalid, "name", "in a package with a namespace an object's name has no double underscore; use a single one")
	}
	return problems
}
