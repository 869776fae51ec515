package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func nightCommands(s *site) []*cobra.Command { return nil }

func nightFlags(flags *pflag.FlagSet, s *server.NightSettings) {}
