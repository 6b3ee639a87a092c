package page

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web/receipt"
)

// Hidden inputs that list the names of a form's other inputs.
const (
	// typedField lists those that take text, which a refusal gives back.
	typedField = "_typed"
	// secretField lists those that take a password, which no page gives back.
	secretField = "_secret"
	// lostField lists those in which a password was typed before the form was refused.
	lostField = "_lost"
	// refusedFilesField lists those whose file was not stored.
	refusedFilesField = "_refused"
)

// prepareForms adds hidden inputs to every POST form in a page, so that it acts once and loses no typed text. Doing
// this here means that no template can forget it.
//
// It also stops the browser from restoring values after Back. The browser would put old values into a newly fetched
// form, where they would look like edits of the newer version. forms.js restores them instead, together with the
// version that they edit.
//
// It returns the page and the names of the inputs that take text.
func (r *Request) prepareForms(page []byte) (prepared []byte, inputs []string) {
	for {
		start := bytes.Index(page, []byte("<form ")) // templates escape any other "<"
		if start < 0 {
			return append(prepared, page...), inputs
		}
		tagEnd := start + bytes.IndexByte(page[start:], '>')
		prepared = append(prepared, page[:tagEnd]...)
		isPost := bytes.Contains(page[start:tagEnd], []byte(` method="post"`))
		optsIn := bytes.Contains(page[start:tagEnd], []byte(` autocomplete="on"`)) // its inputs have names of their own, and edit no version
		if page = page[tagEnd:]; !isPost {
			continue
		}
		page = page[1:]
		content, _, _ := bytes.Cut(page, []byte("</form>"))
		typed, secret, saved := textInputs(content)
		inputs = append(inputs, typed...)
		lost := slices.DeleteFunc(saved, func(name string) bool { return r.PostForm.Get(name) == "" && !r.lost(name) })
		if !optsIn {
			prepared = append(prepared, ` autocomplete="off"`...)
		}
		if bytes.Contains(content, []byte(` type="file"`)) {
			// The browser's key gets a place before the files, which are stored as they arrive.
			prepared = appendHidden(append(prepared, ` enctype="multipart/form-data">`...), auth.BrowserKeyField, "")
		} else {
			prepared = append(prepared, '>')
		}
		prepared = appendHidden(prepared, receipt.TokenField, cmp.Or(r.resendToken, rand.Text()))
		prepared = appendHidden(prepared, typedField, typed...)
		prepared = appendHidden(prepared, secretField, secret...)
		if prepared = appendHidden(prepared, lostField, lost...); len(lost) > 0 {
			prepared = append(prepared, `<p class="notice warn lost">A password or secret is never sent back to a page. Type it again.</p>`...)
		}
	}
}

func appendHidden(page []byte, name string, words ...string) []byte {
	if len(words) == 0 {
		return page
	}
	return fmt.Appendf(page, `<input type="hidden" name="%s" value="%s">`, name, html.EscapeString(strings.Join(words, " ")))
}

// textInputs returns the names of a form's text inputs (typed), its password inputs (secret), and the password inputs
// whose value is stored rather than only checked (saved).
func textInputs(form []byte) (typed, secret, saved []string) {
	for tags := html.NewTokenizer(bytes.NewReader(form)); tags.Next() != html.ErrorToken; {
		tag, more := tags.TagName()
		if string(tag) != "input" && string(tag) != "textarea" {
			continue
		}
		var name, inputType, purpose string
		for more {
			var key, text []byte
			switch key, text, more = tags.TagAttr(); string(key) {
			case "name":
				name = string(text)
			case "type":
				inputType = string(text)
			case "autocomplete":
				purpose = string(text)
			}
		}
		switch inputType {
		case "hidden", "checkbox", "radio", "search", "file":
		case "password":
			if secret = append(secret, name); purpose != "current-password" {
				saved = append(saved, name)
			}
		default:
			typed = append(typed, name)
		}
	}
	return slices.Compact(typed), secret, saved
}

func (r *Request) listed(field string) []string { return strings.Fields(r.PostForm.Get(field)) }

// lost reports whether a password was typed in an input before a refusal, and not again since.
func (r *Request) lost(input string) bool {
	return r.PostForm.Get(input) == "" && slices.Contains(r.listed(lostField), input)
}

// typedTexts returns what the person typed into the posted form, except passwords and the inputs named in without.
func (r *Request) typedTexts(without []string) (texts []string) {
	done := map[string]bool{}
	for _, name := range without {
		done[name] = true
	}
	for _, name := range r.listed(typedField) {
		for _, text := range r.PostForm[name] {
			if !done[name] && strings.TrimSpace(text) != "" && !metadata.IsUploadID(text) { // a file's input may share its name with one for a link
				texts = append(texts, text)
			}
		}
		done[name] = true
	}
	return texts
}
