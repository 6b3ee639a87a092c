package sheet

import (
	"bufio"
	"encoding/xml"
	"errors"
	"os"
)

const (
	// stringsInMemory is how many bytes of shared strings stay in memory.
	stringsInMemory = 8 << 20
	// maxSharedStrings bounds the memory that their positions take.
	maxSharedStrings = 16 << 20
)

// sharedStrings is the list in which a workbook keeps the text of its cells. Text that
// is used often comes early, so the start stays in memory and the rest goes to a temporary file.
type sharedStrings struct {
	// ends says where each string stops, counting on from memory into the file.
	ends   []uint32
	memory []byte
	file   *os.File
}

func (s *sharedStrings) read(in *tokens) error {
	var size uint32 // maxUnpackedBytes fits
	var spill *bufio.Writer
	_, err := in.each("si", "sst", func(xml.StartElement) (bool, error) {
		in.allowance.N = maxRowBytes
		text, _, err := in.content("si")
		if err != nil {
			return false, err
		}
		if len(s.ends) == maxSharedStrings {
			return false, tooLarge("this workbook has more than %d different texts", maxSharedStrings)
		}
		size += uint32(len(text))
		s.ends = append(s.ends, size)
		if size <= stringsInMemory {
			s.memory = append(s.memory, text...)
			return true, nil
		}
		if spill == nil {
			if s.file, err = os.CreateTemp("", "draftgate-sheet-"); err != nil {
				return false, err
			}
			spill = bufio.NewWriter(s.file)
		}
		_, err = spill.Write(text)
		return true, err
	})
	if err != nil {
		return err
	}
	if spill != nil {
		err = spill.Flush()
	}
	return errors.Join(err, in.drain())
}

func (s *sharedStrings) at(index int) (string, error) {
	if index < 0 || index >= len(s.ends) {
		return "", errMalformed
	}
	start, end := 0, int(s.ends[index])
	if index > 0 {
		start = int(s.ends[index-1])
	}
	if end <= len(s.memory) {
		return string(s.memory[start:end]), nil
	}
	text := make([]byte, end-start)
	_, err := s.file.ReadAt(text, int64(start-len(s.memory)))
	return string(text), err
}

func (s *sharedStrings) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}
