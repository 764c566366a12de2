// Package page serves the page on which a browser can try the models. It calls the server as any other client does.
package page

import (
	"embed"
	"net/http"
	"path"
)

//go:embed files
var files embed.FS

// policy admits only the page's own files and the pictures that its user attaches, and lets no string become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// types are stated because the system's table, which [http.ServeFileFS] reads, may be wrong about scripts.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

// Mount adds the page at /, and its files under /page/. They refer to each other and to the routes by relative paths.
func Mount(mux *http.ServeMux) {
	entries, _ := files.ReadDir("files")
	for _, entry := range entries {
		name, pattern := entry.Name(), "GET /page/"+entry.Name()
		if name == "index.html" {
			pattern = "GET /{$}"
		}
		content, _ := files.ReadFile("files/" + name)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			header := w.Header()
			header.Set("Content-Type", types[path.Ext(name)])
			header.Set("Content-Security-Policy", policy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "no-referrer")
			header.Set("Cache-Control", "no-cache")
			_, _ = w.Write(content) // The client has gone.
		})
	}
}
