package sensitive

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestInText(t *testing.T) {
	filler := strings.Repeat("a1B2", 30) // tokens are built here, so that no scanner takes this file for a leak
	for want, texts := range map[string][]string{
		secret: {
			"Invalid API key: sk_live_" + filler[:99], "sk_test_" + filler[:24], "ghp_" + filler[:36], "AKIA" + strings.ToUpper(filler[:16]),
			"bad token (xoxb-" + "1234-" + filler[:20] + ").", "npm_" + filler[:36], "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2ln",
			"Bearer 8f3a91c2d7", "Basic dXNlcjpwYXNz", "postgres://app:hunter@db/orders", "-----BEGIN RSA " + "PRIVATE KEY-----",
			"see https://partner.invalid/cb?id=1&access_token=abc", "password=hunter", "password: hunter2", `cut off {"client_secret": "abc`,
			"<password>hunter</password>",
		},
		card: {
			"4242424242424242", "card 4111 1111 1111 1111 declined", "5555-5555-5555-4444", "3782 822463 10005", "pan=6011111111111117&x",
			"2223003122003222", "card_4242424242424242", "paid.4242424242424242", "4242%204242%204242%204242", "1 4242424242424242 2",
			"2027 4242 4242 4242 4242", "1798884000123 4242424242424242",
		},
		email: {"ada@example.com", "to <a.b+c@mail.example.co.uk>.", "to=ada%40example.com", "zoë@exämple.de", "100% sure to=ada%40example.com"},
		"": {
			"evt_frozen_1042", "3f2b8c1e-9d4a-4f6b-a7c5-0e1d2c3b4a59", "ch_3MmlLrLkdIwHu7ix0snN0B15", "01ARZ3NDEKTSV4RRFFQ69G5FAV",
			"2027-01-02T10:00:00.123456789Z", "Sat, 02 Jan 2027 10:00:13 GMT", "4242424242424241", "0.4242424242424242", "ord_4242424242424242",
			"**** **** **** 4242", "invalid token: expired", "Bearer authentication failed", "Basic validation failed", `Bearer realm="api"`,
			"next_page_token=abc123", "password=[redacted]", "<password></password> next", `{"token": "", "a": 1`, "client@2.4.1", "logo@2x.png", "AC" + strings.Repeat("0f", 16), filler,
			"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "42424242-4242-4242-4242-424242424242",
		},
	} {
		for _, text := range texts {
			if got := InText(text); got != want {
				t.Errorf("%q: found %q, want %q", text, got, want)
			}
		}
	}
}

func TestRandomIdsAndTimestampsPass(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		a, b, ns := random.Uint64(), random.Uint64(), 1_500_000_000e9+random.Int64N(600_000_000e9)
		text := fmt.Sprintf("%08x-%04x-%04x-%04x-%012x %016x%016x %d %d %d %d", a>>32, uint16(a), uint16(a>>16), uint16(b), b>>16, a, b, ns, ns/1e3, ns/1e6, ns/1e9)
		if kind := InText(text); kind != "" {
			t.Fatalf("%s: found %s", text, kind)
		}
	}
}

func TestCheckNamesThePlaceAndNotTheValue(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"t.json", `{"responses": [{}, {"body": "ada\u0040example.com"}]}`, "t.json: responses[1].body: holds what looks like an email"},
		{"t.json", `{"body": "{\"to\": \"ada\\u0040example.com\"}"}`, "t.json: body.to: holds"},
		{"t.json", `{"body": {"number": 4242424242424242}}`, "t.json: body.number: holds what looks like a card"},
		{"t.json", `{"body": {"ada@example.com": 1}}`, "t.json: body: holds what looks like an email address, as a key"},
		{"t.json", `{"headers": {"Authorization": "hunter"}}`, "t.json: headers.Authorization: holds what looks like a secret"},
		{"t.json", `{"headers": {"Set-Cookie": "s=hunter"}}`, "t.json: headers.Set-Cookie: holds"},
		{"t.json", "{\n\"a\": \"ada@example.com\", oops", "t.json:2: holds"},
		{"t.yaml", "a: 1\n# from ada@example.com", "t.yaml:2: holds"},
		{"t.json", `{"headers": {"Authorization": "Bearer [redacted]", "X-Api-Key": "***"}, "body": {"authorization": "approved", "token": null}}`, ""},
		{"t.json", `{"body": "{\"next_page_token\": \"a1\", \"password\": \"[redacted]\", \"tokens\": 5}"}`, ""},
	} {
		got := fmt.Sprint(Check(c.file, []byte(c.text)))
		if c.want == "" && got != "<nil>" || !strings.HasPrefix(got, c.want) || containsAny(got, "ada", "4242", "hunter") {
			t.Errorf("%s: got %s, want %q", c.text, got, c.want)
		}
	}
}

func TestDocumentsPastTheLimits(t *testing.T) {
	bomb := "a0: &a0 x\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := "- &a " + strings.Repeat("x", 1<<14) + strings.Repeat("\n- *a", 1<<12)
	for text, want := range map[string]string{bomb: "100000 values", long: "32 MiB", "&a [*a]": "nested more than"} {
		if err := Check("t.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %v", text, err, want)
		}
	}
}

// Nothing that comes before a card number hides it.
func FuzzCheck(f *testing.F) {
	f.Add(`{"password": "x"} Bearer a%20b://c:d@e`)
	f.Fuzz(func(t *testing.T, text string) {
		document, _ := json.Marshal(map[string]string{"body": text + " 4242424242424242"})
		if Check("t.json", document) == nil {
			t.Errorf("%s passed", document)
		}
	})
}
