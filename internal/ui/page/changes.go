package page

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// WasPrefix before an input's name gives the hidden input that holds a fingerprint of the stored value that the
// person was shown.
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

// Clash returns the problem that tells a person that someone else changed an input's value. now is the new value in
// words.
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

// Stored returns a form that edits stored values. Include each unticked checkbox as a name without values, and call the
// template "was" inside the form.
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

// Changes returns the inputs that the person changed in a form made by Stored. Call it in the write transaction, with
// the values that are stored now. It refuses inputs that someone else changed too, calling say to describe their new
// values. It also updates the form that Refused returns, so that saving again overwrites those values.
func (r *Request) Changes(now url.Values, say func(input string) string) (url.Values, error) {
	changed := url.Values{}
	var clashes problem.List
	for name, stored := range now {
		was, posted := r.PostForm.Get(WasPrefix+name), r.PostForm[name]
		if was == "" { // a script sends no fingerprint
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
