package server

import (
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/openai"
)

// protocols returns all that the server speaks. The first answers for a path that resembles no route.
func (s *Server) protocols() []*api.Protocol {
	return []*api.Protocol{
		openai.New(s.catalog, s.bodies),
	}
}
