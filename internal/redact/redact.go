// Package redact takes credentials out of the addresses that messages name. Package state masks a stack's secrets.
package redact

import (
	"regexp"
	"strings"
)

// urlSecrets matches a URL, and captures all but its user, password, query and fragment. The second form of
// user is for a password with a slash in it, which is told from a port.
var urlSecrets = regexp.MustCompile(`(://)(?:[^/?#\s]*@|[^/:\s]*:\d*[^\d/\s]\S*@)?([^?#\s'"]*)(?:[?#][^\s'"]*)?`)

// URLs drops the parts that can hold credentials from each URL in a text, such as an error that quotes a git command.
func URLs(text string) string { return urlSecrets.ReplaceAllString(text, "$1$2") }

// Address does that for a text that is one URL or one path, and in which a space therefore ends nothing.
func Address(address string) string {
	if !strings.Contains(address, "://") {
		return address
	}
	return URLs(strings.ReplaceAll(address, " ", "%20"))
}
