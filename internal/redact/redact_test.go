package redact

import "testing"

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:p@ss@example.com/a.yaml?token=t#b":  "https://example.com/a.yaml",
		"https://me:pa/s#s@example.com/a.yaml":          "https://example.com/a.yaml",
		"https://example.com:8443/repo@v1/a.yaml":       "https://example.com:8443/repo@v1/a.yaml",
		"from 'ssh://git@example.com/a?ref=b': refused": "from 'ssh://example.com/a': refused",
		"me@home/what?.yaml":                            "me@home/what?.yaml",
	} {
		if got := URLs(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://ci:ab/cd@charts.example.com":    "https://charts.example.com",
		"https://ci:ab cd@example.com/a b.yaml":  "https://example.com/a%20b.yaml",
		"oci://example.com/charts/app@sha256:00": "oci://example.com/charts/app@sha256:00",
		"my charts/app?":                         "my charts/app?",
	} {
		if got := Address(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
