package payload

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

const formType = "application/x-www-form-urlencoded"

func write(t *testing.T, contentType, written string) (body, sentType string, err error) {
	v, err := value.Decode([]byte(written))
	if err != nil {
		t.Fatal(err)
	}
	if body, sentType, err = TypeOf(contentType).Write(v, written); err != nil {
		return "", "", err
	}
	encoded, err := TypeOf(contentType).Encode(body)
	return string(encoded), sentType, err
}

func TestABodyFollowsItsType(t *testing.T) {
	for _, c := range [][3]string{
		{"", `{"a":"é"}`, `{"a":"é"}`},
		{"application/vnd.api+json", `"text"`, `"text"`},
		{formType, `{"z":"a&b=c é","n":1.5,"none":null,"to":["x","y"],"m":{"k":true},"l":[{"p":1}]}`, "z=a%26b%3Dc+%C3%A9&n=1.5&none=&to=x&to=y&m%5Bk%5D=true&l%5B0%5D%5Bp%5D=1"},
		{formType + "; charset=ISO-8859-15", `{"a":"€"}`, "a=%A4"},
		{"application/x-ndjson", `[{"a":1},{"b":"\n"}]`, "{\"a\":1}\n{\"b\":\"\\n\"}\n"},
		{"Text/Plain", `"say \"a\"\n"`, "say \"a\"\n"},
		{"text/csv; charset=windows-1252", `"é"`, "\xe9"},
		{"application/soap+xml", `{"o":{"z":"<&>","@id":"\"","line":[{"#text":1,"@n":2},3]}}`, `<o id="&#34;"><z>&lt;&amp;&gt;</z><line n="2">1</line><line>3</line></o>`},
		{"text/xml; charset=iso-8859-1", `"<a>é审</a>"`, "<a>\xe9&#23457;</a>"},
	} {
		if got, _, err := write(t, c[0], c[1]); got != c[2] || err != nil {
			t.Errorf("%s as %s is %q, %v", c[1], c[0], got, err)
		}
	}
	for _, c := range [][2]string{
		{formType, `[1]`}, {"multipart/form-data", `"text"`}, {"text/xml", `{"a":1,"b":2}`}, {"text/xml", `{"a":{"b><c":1}}`}, {"text/plain; charset=iso-8859-1", `"审"`},
	} {
		if got, _, err := write(t, c[0], c[1]); problem.CodeOf(err) != problem.Invalid {
			t.Errorf("%s as %s is %q, %v", c[1], c[0], got, err)
		}
	}
}

func TestTextStaysTextInXML(t *testing.T) {
	for _, text := range []string{`</a><b c="&amp;">`, "]]><b/>", "a]]", ">", "line\r\nline"} {
		for _, around := range [][2]string{{"<a>", "</a>"}, {"<a><![CDATA[", "]]></a>"}} {
			escaped, _ := TypeOf("text/xml").Escape(around[0], text)
			var got string
			if err := xml.Unmarshal([]byte(around[0]+escaped+around[1]), &got); err != nil || got != text {
				t.Errorf("%q after %s reads %q, %v", text, around[0], got, err)
			}
		}
	}
}

func TestAMultipartBodyReadsBack(t *testing.T) {
	body, contentType, err := write(t, "multipart/form-data", `{"z":"a\r\n--b","m":{"k":1},"doc":{"filename":"a\r\nX: 1.csv","content":"a,b","contentType":"text/csv"}}`)
	if err != nil || strings.Contains(body, "\nX: 1") || strings.Index(body, `"z"`) > strings.Index(body, `"doc"`) {
		t.Fatalf("%q, %v", body, err)
	}
	v, err := TypeOf(contentType).Read([]byte(body))
	if want := `{"doc":{"contentType":"text/csv","filename":"a%0D%0AX: 1.csv","size":3},"m":{"k":"1"},"z":"a\r\n--b"}`; value.Text(v) != want || err != nil {
		t.Errorf("it reads %s, %v", value.Text(v), err)
	}
}

func TestBodiesAreReadAsServicesSendThem(t *testing.T) {
	for _, c := range []struct {
		contentType, body, want string
		malformed               bool
	}{
		{"application/json; charset=ISO-8859-15", "{\"a\":\"\xa4\"}", `{"a":"€"}`, false},
		{"application/problem+json", "\ufeff[1.10]", `[1.1]`, false},
		{"application/json", "\xff\xfe[\x00\"\x00\xe9\x00\"\x00]\x00", `["é"]`, false},
		{"application/json; charset=utf8mb4;;", `{"a":"é"}`, `{"a":"é"}`, false},
		{"text/html", `{"a":1}`, `{"a":1}`, false},
		{formType, `{"a":"b=c"}`, `{"a":"b=c"}`, false},
		{"application/json", " \r\n", `null`, false},
		{`text/plain; charset="Shift_JIS"`, "\x93\xfa", `"日"`, false},
		{"text/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", `"<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>"`, false},
		{formType, "a=1;2+%C3%A9&t=x&t=y&one[]=z&d[email]=e&l[0][p]=1&l[1][p]=2&a[b]=kept\n", `{"a":"1;2 é","a[b]":"kept","d":{"email":"e"},"l":[{"p":"1"},{"p":"2"}],"one":["z"],"t":["x","y"]}`, false},
		{formType + "; charset=windows-1252", "a=%E9", `{"a":"é"}`, false},
		{formType, "a=%E9", `"a=%E9"`, true},
		{formType, `{"a":`, `"{\"a\":"`, true},
		{"application/json", "{\"a\":\"\xe9\"}", "{\"a\":\"\ufffd\"}", true},
		{"application/json", "oops", `"oops"`, true},
		{"multipart/form-data; boundary=b", "--b\r\n\r\ncut", `"--b\r\n\r\ncut"`, true},
	} {
		v, err := TypeOf(c.contentType).Read([]byte(c.body))
		if got := string(value.AppendJSON(nil, v)); got != c.want || (err != nil) != c.malformed {
			t.Errorf("%q as %s reads %s, %v", c.body, c.contentType, got, err)
		}
	}
}

func TestCompressedBodiesAreBounded(t *testing.T) {
	for coding, compress := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	} {
		var packed bytes.Buffer
		w := compress(&packed)
		_, _ = w.Write(make([]byte, 1000))
		_ = w.Close()
		if plain, err := Inflate(coding, packed.Bytes(), 1000); len(plain) != 1000 {
			t.Errorf("%s gives %d bytes, %v", coding, len(plain), err)
		}
		if _, err := Inflate(coding, packed.Bytes(), 999); problem.CodeOf(err) != problem.TooLarge {
			t.Errorf("%s over the limit: %v", coding, err)
		}
		if _, err := Inflate(coding, []byte("plain text"), 1000); problem.CodeOf(err) != problem.Invalid {
			t.Errorf("%s that is not: %v", coding, err)
		}
	}
}
