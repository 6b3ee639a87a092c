package page

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/problem"
)

// WasPrefix and an input's name make the name of a hidden input, which holds a
// fingerprint of the stored value that the person was shown.
const WasPrefix = "was."

// Change is what became of a stored value while a form showed it.
type Change int

const (
	// Untouched is a value that the person left alone, or set to what is stored now. It is not written.
	Untouched Change = iota
	// Edited is a value that only the person changed.
	Edited
	// Clashing is a value that someone else changed too, to something else.
	Clashing
)

// Compare judges a value by three fingerprints: as it was shown, as it is posted, and as it is stored now.
func Compare(was, posted, now string) Change {
	switch {
	case posted == was || posted == now:
		return Untouched
	case was == now:
		return Edited
	}
	return Clashing
}

// Clash tells a person that someone else has changed an input's value, to what now says.
func Clash(input, now string) problem.Problem {
	if now == "" {
		return problem.New(problem.Conflict, problem.Path(input), "someone emptied this while you were editing; save again to replace that")
	}
	return problem.New(problem.Conflict, problem.Path(input), "someone changed this to %s while you were editing; save again to replace it", problem.Quote(now))
}

func fingerprint(texts []string) string {
	var plain []string
	for _, text := range texts {
		if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); text != "" {
			plain = append(plain, text)
		}
	}
	slices.Sort(plain) // ticked boxes are posted in the page's order
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", plain))
	return hex.EncodeToString(sum[:12])
}

// Stored returns the form that edits stored values. Give an unticked checkbox too,
// as a name without values, and put the template "was" in the form.
func Stored(values url.Values) Form {
	f := Form{Values: url.Values{}}
	for name, texts := range values {
		f.Values[name], f.Values[WasPrefix+name] = texts, []string{fingerprint(texts)}
	}
	return f
}

// Was returns the hidden inputs that Stored added.
func (f Form) Was() map[string]string {
	was := map[string]string{}
	for name := range f.Values {
		if strings.HasPrefix(name, WasPrefix) {
			was[name] = f.Get(name)
		}
	}
	return was
}

// Changes returns the inputs that the person changed in a form made by Stored. Call it
// inside the write, with the values that are stored now. It refuses those that someone
// else has changed too, and say words what they became. The form that Refused then
// returns is up to date, so that saving it again replaces them.
func (r *Request) Changes(now url.Values, say func(input string) string) (url.Values, error) {
	changed := url.Values{}
	var clashes problem.List
	for name, stored := range now {
		was, posted := r.PostForm.Get(WasPrefix+name), r.PostForm[name]
		if was == "" { // a script names no version
			was = fingerprint(stored)
		}
		r.Form[name] = posted
		switch Compare(was, fingerprint(posted), fingerprint(stored)) {
		case Untouched:
			r.Form[name] = stored
		case Edited:
			changed[name] = append([]string{}, posted...)
		case Clashing:
			clashes = append(clashes, Clash(name, say(name)))
		}
		r.Form.Set(WasPrefix+name, fingerprint(stored))
	}
	return changed, clashes.Err()
}
