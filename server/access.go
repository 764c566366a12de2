package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/server/internal/api"
)

var (
	originPattern = regexp.MustCompile(`^(\*|[a-z][a-z0-9+.-]*://([\w*.-]+|\[[0-9a-f:]+\])(:(\d+|\*))?)$`)
	hostPattern   = regexp.MustCompile(`^[\w*.-]+$`)
)

// AllowOrigins lets web pages on those origins, such as "https://app.example.com", call the server and read its
// answers. In an origin, * stands for any text, and "*" alone for any origin. Call it before the server takes requests.
func (s *Server) AllowOrigins(origins ...string) error {
	for _, given := range origins {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(given), "/"))
		if !originPattern.MatchString(origin) {
			return fmt.Errorf("%q is not an origin; give a scheme and a host, like https://app.example.com", given)
		}
		s.origins = append(s.origins, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(origin))
	}
	return nil
}

// AllowHosts admits requests that reach the server on loopback under those names, as through a proxy that keeps the
// Host header. In a name, * stands for any text. IP addresses, names without a dot and those under .localhost are
// always admitted. Call it before the server takes requests.
func (s *Server) AllowHosts(hosts ...string) error {
	for _, given := range hosts {
		host := hostName(strings.TrimSpace(given))
		if !hostPattern.MatchString(host) && net.ParseIP(host) == nil {
			return fmt.Errorf("%q is not a host; give a name alone, like models.example.com", given)
		}
		s.hosts = append(s.hosts, host)
	}
	return nil
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, text) // The patterns have been checked.
		return matches || pattern == "*"
	})
}

// publicKey marks the context of a request to a listener that is not on loopback alone.
type publicKey struct{}

func isLoopback(address any) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// checkHost keeps out a web page whose own name has been made to stand for 127.0.0.1, and which the browser so takes
// for the server's own.
func (s *Server) checkHost(r *http.Request) error {
	if !isLoopback(r.Context().Value(http.LocalAddrContextKey)) || r.Context().Value(publicKey{}) != nil {
		return nil
	}
	host := hostName(r.Host)
	if !strings.Contains(host, ".") || net.ParseIP(host) != nil || strings.HasSuffix(host, ".localhost") {
		return nil
	}
	if matchesAny(s.hosts, host) {
		return nil
	}
	return api.Failure(http.StatusForbidden, "host_not_allowed",
		"the server listens on loopback, and is not known as %.100q; use localhost, or give it that --allow-host", host)
}

func (s *Server) allowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && matchesAny(s.origins, strings.ToLower(origin))
}

// checkOrigin keeps any web page from putting a server on its visitor's own machine to work.
func (s *Server) checkOrigin(r *http.Request) error {
	if s.config.APIKey != "" || s.allowsOrigin(r) || new(http.CrossOriginProtection).Check(r) == nil {
		return nil
	}
	return api.Failure(http.StatusForbidden, "cross_origin",
		"requests from web pages on other origins need the server to have that --cors-origin")
}

// share adds the CORS headers for an origin that is allowed, and reports whether it has answered a preflight request.
func (s *Server) share(w http.ResponseWriter, r *http.Request) (answered bool) {
	header := w.Header()
	if s.origins != nil {
		header.Add("Vary", "Origin")
	}
	if !s.allowsOrigin(r) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		header.Set("Access-Control-Expose-Headers", "*")
		return false
	}
	header.Add("Vary", "Access-Control-Request-Headers")
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (s *Server) accepts(key string) bool {
	got, want := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(s.config.APIKey))
	return s.config.APIKey == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
