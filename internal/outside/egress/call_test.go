package egress

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"
)

func TestARedirectKeepsTheDataOrFails(t *testing.T) {
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
		for _, status := range []int{301, 302, 303, 307, 308} {
			for _, to := range []string{"/elsewhere", "/private-path/"} {
				arrived := make(chan string, 1)
				host := listen(t, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path != to {
						http.Redirect(w, r, to, status)
						return
					}
					body, _ := io.ReadAll(r.Body)
					arrived <- r.Method + " " + string(body)
				})
				request := Request{Method: method, URL: host.url}
				if !request.onlyReads() {
					request.Body = []byte("data")
				}
				response, err := New([]string{host.url.Host}).Do(t.Context(), request)
				close(arrived)
				want := method + " " + string(request.Body)
				switch {
				case request.onlyReads():
				case status == http.StatusSeeOther && to == "/elsewhere":
					want = "GET "
				case status == http.StatusSeeOther, status == http.StatusFound && to == "/elsewhere":
					want = ""
				}
				if got := <-arrived; got != want || errors.Is(err, ErrRefused) != (want == "") || (response.Taken || response.Referred) != (want != "" && !request.onlyReads()) {
					t.Errorf("%s, %d to %s: %q arrived, taken %t, %v", method, status, to, got, response.Taken, err)
				}
			}
		}
	}
}

// These addresses are never dialled.
func TestWhereARedirectMayLead(t *testing.T) {
	for _, c := range []struct {
		from   string
		status int
		to     string
		want   string
	}{
		{"http://a.example/in?k=1", 302, "https://a.example/in?k=1", "POST credentials"},
		{"https://a.example/in", 302, "https://www.a.example/in", "POST "},
		{"https://a.example/in", 302, "/in", "refused"},
		{"https://a.example/in", 307, "http://a.example/in", "refused"},
		{"https://a.example/in", 308, "ftp://a.example/in", "refused"},
		{"https://script.google.com/macros/s/1/exec", 302, "https://script.googleusercontent.com/macros/echo", "GET "},
	} {
		from, _ := url.Parse(c.from)
		response := Response{Status: c.status, Header: http.Header{"Location": {c.to}}}
		response.Referred = leadsToResult(from, response)
		next, err := Request{Method: "POST", URL: from, Header: http.Header{"Authorization": {"credentials"}}}.redirected(response)
		got := next.Method + " " + next.Header.Get("Authorization")
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%d from %s to %s gives %q", c.status, c.from, c.to, got)
		}
	}
}

func TestNoRequestIsRepeatedUnasked(t *testing.T) {
	for _, method := range []string{"GET", "POST"} {
		host := listen(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Idempotency-Key") == "1" {
				panic(http.ErrAbortHandler)
			}
		})
		client := New([]string{host.url.Host})
		for key := range 2 {
			_, err := client.Do(t.Context(), Request{Method: method, URL: host.url, Header: http.Header{"Idempotency-Key": {fmt.Sprint(key)}}})
			if (err != nil) != (key == 1) {
				t.Fatalf("%s %d: %v", method, key, err)
			}
		}
		if hits := host.hits.Load(); hits != 2 {
			t.Errorf("two calls with %s made %d requests", method, hits)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for headers, want := range map[[2]string]time.Duration{
		{"30"}: 30 * time.Second, {date(time.Minute)}: time.Minute, {date(time.Hour), date(59 * time.Minute)}: time.Minute,
		{date(-time.Minute)}: 0, {"-5"}: 0, {"soon"}: 0, {""}: 0, {"99999999999999999999"}: (1<<32 - 1) * time.Second,
	} {
		if got := (Response{Header: http.Header{"Retry-After": {headers[0]}, "Date": {headers[1]}}}).RetryAfter(now); got != want {
			t.Errorf("%q gives %s", headers, got)
		}
	}
}
