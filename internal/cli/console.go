package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func consoleCommands(s *site) []*cobra.Command { return nil }

func consoleFlags(flags *pflag.FlagSet, s *server.ConsoleSettings) {}
