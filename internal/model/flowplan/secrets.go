package flowplan

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
)

const secretAdvice = "write {$secret.name}, and have an admin set its value"

var secretToken = pattern(`^\{\$secret\.([^{}]*)\}$`)

// isCredential reports whether a header, parameter or key of this name carries a credential.
func isCredential(name string) bool {
	name = problem.Fold(name)
	return slices.Contains(credentialNames, name) || slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

var (
	credentialNames   = []string{"authorization", "proxyauthorization", "cookie", "token"}
	credentialEndings = []string{"apikey", "secretkey", "privatekey", "secret", "password", "authtoken", "accesstoken", "apitoken", "bearertoken", "privatetoken", "refreshtoken"}
)

func refuseLiteralSecret(c *compiler, at problem.Path) {
	c.Unsupportedf(at, "literal secrets are not supported, because a definition is shown to reviewers and agents; "+secretAdvice)
}

func isLiteralSecret(key, text string) bool {
	return text != "" && !expr.HasToken(text) && isCredential(key)
}

func findLiteralSecrets(c *compiler, body gjson.Result, at problem.Path) {
	if body.Type != gjson.JSON {
		return
	}
	body.ForEach(func(key, member gjson.Result) bool {
		if member.Type == gjson.JSON {
			findLiteralSecrets(c, member, at.Key(key.String()))
		} else if isLiteralSecret(key.Str, member.Str) {
			refuseLiteralSecret(c, at.Key(key.Str))
		}
		return true
	})
}

// secretReference reads a setting that must be {$secret.name}, and returns the name. An error never quotes
// the text, which may be the secret itself.
func secretReference(c *compiler, text string, at problem.Path) string {
	match := secretToken().FindStringSubmatch(text)
	if match == nil {
		if text != "" {
			refuseLiteralSecret(c, at)
		}
		return ""
	}
	return c.secretName(match[1], at)
}

var secretNameRule = pattern(`^[A-Za-z_][\w-]{0,63}$`)

// IsSecretName reports whether a secret may have this name.
func IsSecretName(name string) bool { return secretNameRule().MatchString(name) }

func (c *valueCompiler) secretName(name string, at problem.Path) string {
	if !IsSecretName(name) {
		c.Errorf(at, "this is not the name of a secret; use up to 64 letters, digits, underscores and hyphens, starting with a letter")
	}
	c.plan.Facts.Secrets = append(c.plan.Facts.Secrets, name)
	return name
}
