package decode

import (
	"archive/zip"
	"io"
	"regexp"
	"strings"
)

var holdsNoCells = regexp.MustCompile(
	`^(xl/(media|embeddings|drawings|charts|pivotcache|externallinks|model)|customxml)/`)

// isLargeAttachment is true of a large part, such as a picture, that has no bearing on any cell.
// excelize would read it all the same, into buffers of three times its size.
func isLargeAttachment(part *zip.File) bool {
	return part.UncompressedSize64 > 256<<10 && holdsNoCells.MatchString(strings.ToLower(part.Name))
}

func copyWithoutLargeAttachments(to io.Writer, archive *zip.Reader) error {
	lighter := zip.NewWriter(to)
	for _, part := range archive.File {
		if isLargeAttachment(part) {
			continue
		}
		if err := lighter.Copy(part); err != nil {
			return err
		}
	}
	return lighter.Close()
}
