package hub

import (
	"path/filepath"
	"testing"

	"github.com/wick/wick/loader/internal/hubtest"
)

func TestVariablesMeanWhatTheyDoToPython(t *testing.T) {
	type record struct {
		Variables    map[string]string
		Cache, Token string
		Offline      bool
	}
	for _, want := range recorded[[]record](t, "environments.json") {
		hubtest.Start(t, nil) // clears the others
		for name, value := range map[string]string{
			"HOME": "/nobody", "USERPROFILE": "/nobody", "HF_HOME": "", "XDG_CACHE_HOME": "",
		} {
			t.Setenv(name, value)
		}
		for name, value := range want.Variables {
			t.Setenv(name, value)
		}
		e, err := readEnvironment()
		if err != nil || filepath.ToSlash(e.cache) != want.Cache || e.token != want.Token || (e.offline != "") != want.Offline {
			t.Errorf("got %+v and error %v, want %+v", e, err, want)
		}
	}
}
