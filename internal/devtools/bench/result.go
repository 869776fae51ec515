package bench

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	megabyte    = 1_000_000
	memoryLimit = 256 * megabyte
)

// A result is a row of the report. Cells that do not apply are empty.
type result struct {
	work, backroom, baseline, ratio, target string

	met    bool
	p99    time.Duration
	peak   int64
	rounds int
}

// faster wants at least target times the baseline's rate.
func faster(work string, ours sample, name string, theirs sample, target float64) result {
	ratio := ours.rate() / theirs.rate()
	return result{
		work: work, backroom: throughput(ours), baseline: name + ": " + throughput(theirs),
		ratio: fmt.Sprintf("%.2f× the rate", ratio), target: fmt.Sprintf("≥ %.3g×", target), met: ratio >= target,
	}.with(ours)
}

// noSlower wants at most limit times the baseline's time.
func noSlower(work string, ours time.Duration, name string, theirs time.Duration, limit float64) result {
	return result{
		work: work, backroom: duration(ours), baseline: name + ": " + duration(theirs),
		ratio: timeRatio(ours, theirs), target: fmt.Sprintf("≤ %g×", limit), met: float64(ours) <= limit*float64(theirs),
	}
}

func within(work string, took, limit time.Duration) result {
	return result{work: work, backroom: duration(took), target: "< " + duration(limit), met: took < limit}
}

func memory(work string, peak int64) result {
	r := result{work: work, backroom: "unknown on this system", target: "< " + megabytes(memoryLimit), peak: peak}
	if peak > 0 {
		r.backroom, r.met = megabytes(peak), peak < memoryLimit
	}
	return r
}

// with adds m's tail latency and memory.
func (r result) with(m sample) result {
	r.p99, r.peak = m.p99, m.peak
	return r
}

func (r result) markdown() string {
	met, p99, peak := "**no**", "", ""
	if r.target == "" {
		met = ""
	} else if r.met {
		met = "yes"
	}
	if r.p99 > 0 {
		p99 = duration(r.p99)
	}
	if r.peak > 0 {
		peak = megabytes(r.peak)
	}
	cells := []string{r.work, r.backroom, r.baseline, r.ratio, r.target, met, p99, peak, strconv.Itoa(r.rounds)}
	return "| " + strings.Join(cells, " | ") + " |"
}

func (s *suite) report(out io.Writer, results []result) error {
	if len(results) == 0 {
		return nil
	}
	var b strings.Builder
	b.WriteString("| Work | Backroom | Baseline | Ratio | Target | Met | p99 | Peak memory | Rounds |\n")
	b.WriteString("|---|---|---|---|---|---|---|---|---|\n")
	for _, r := range results {
		b.WriteString(r.markdown() + "\n")
	}
	fmt.Fprintf(&b, "\nSeed %d, %s lines a day, medians of the rounds. Senders, Backroom and the database share %s. %s.\n",
		s.Seed, grouped(s.Lines), hardware(), s.cluster.settings)
	if s.Lines != FullSize {
		fmt.Fprintf(&b, "The targets are set for %s lines a day.\n", grouped(FullSize))
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func throughput(m sample) string {
	return fmt.Sprintf("%s rows/s (%s)", grouped(int(m.rate())), duration(m.elapsed))
}

func timeRatio(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.2f× the time", float64(ours)/float64(theirs))
}

func duration(d time.Duration) string {
	if d < 999500*time.Microsecond { // anything longer would round to 1e+03
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func megabytes(n int64) string { return grouped(int(n/megabyte)) + " MB" }

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func hardware() string {
	parts := []string{runtime.GOOS + "/" + runtime.GOARCH}
	if model := procField("/proc/cpuinfo", "model name"); model != "" {
		parts = append(parts, model)
	}
	if total := procBytes("/proc/meminfo", "MemTotal"); total > 0 {
		parts = append(parts, fmt.Sprintf("%.0f GiB of memory", float64(total)/(1<<30)))
	}
	return fmt.Sprintf("%d cores (%s)", runtime.GOMAXPROCS(0), strings.Join(parts, ", "))
}

// procField reads a "name: value" line. It is empty where there is no /proc.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procBytes reads a size. It is zero where there is no /proc.
func procBytes(path, name string) int64 {
	kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(procField(path, name), " kB"), 10, 64)
	return kibibytes << 10
}
