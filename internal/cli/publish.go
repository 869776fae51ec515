package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func publishCommands(s *site) []*cobra.Command { return nil }

func publishFlags(flags *pflag.FlagSet, s *server.PublishSettings) {}
