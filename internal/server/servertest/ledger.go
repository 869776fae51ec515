package servertest

import (
	"fmt"
	"net/http"
	"strings"
)

// SetVdate sets the business date, which must be allowed.
func (c *Caller) SetVdate(date string) {
	c.T.Helper()
	c.Do(http.MethodPatch, "period/", fmt.Sprintf(`{"vdate":%q}`, date)).Is(http.StatusOK)
}

// SetOptions changes system options, given as a JSON object, which must be allowed.
func (c *Caller) SetOptions(options string) {
	c.T.Helper()
	c.Do(http.MethodPatch, "system_options/", options).Is(http.StatusOK)
}

// RunAll runs programs in turn, each to completion.
func (c *Caller) RunAll(programs ...string) {
	c.T.Helper()
	for _, program := range programs {
		c.Run(program, 2)
	}
}

// Fails runs a batch that must fail with each of these parts in its error, and returns its id.
func (c *Caller) Fails(trigger string, parts ...string) string {
	c.T.Helper()
	failed := c.Post("batches/?wait=true", trigger).Has("status", "failed")
	for _, part := range parts {
		if !strings.Contains(failed.At("error"), part) {
			c.T.Errorf("%s: the error lacks %q: %s", trigger, part, failed.At("error"))
		}
	}
	return failed.At("batch_id")
}

// Restart restarts a batch, which must then complete.
func (c *Caller) Restart(id string) *Reply {
	c.T.Helper()
	return c.Post("batches/"+id+"/restart?wait=true", "").Has("status", "completed")
}
