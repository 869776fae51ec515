package purge_test

import (
	"testing"

	"backroom/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
