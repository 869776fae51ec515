package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func userFeedCommands(s *site) []*cobra.Command { return nil }

func userFeedFlags(flags *pflag.FlagSet, s *server.UserFeedSettings) {}
