package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/provenance"
)

// packed is a chart's archive as it was published.
type packed struct {
	// FileName is the name under which the provenance file lists the archive.
	FileName   string
	Archive    []byte
	Provenance []byte

	// A run loads a chart at least twice, to check it and to render it.
	unpacking sync.Once
	unpacked  *helmchart.Chart
	fault     error
}

func readPacked(source Source) (*packed, error) {
	archive := &packed{FileName: filepath.Base(source.Chart)}
	var err error
	if archive.Archive, err = readFileUpTo(source.Chart, maxArchive); err != nil || !source.Verify {
		return archive, err
	}
	if archive.Provenance, err = readFileUpTo(source.Chart+".prov", maxArchive); err != nil {
		return nil, fmt.Errorf("verify needs its provenance file: %w", err)
	}
	return archive, nil
}

func (p *packed) open(source Source) (*helmchart.Chart, error) {
	if source.Verify {
		if err := p.verify(source.Keyring); err != nil {
			return nil, fmt.Errorf("it does not pass verification: %w", err)
		}
	}
	ch, err := p.unpack()
	if err != nil {
		return nil, err
	}
	if missing := missingDependencies(ch); missing != "" {
		return nil, fmt.Errorf("it was packed without its dependencies %s", missing)
	}
	return ch, nil
}

func (p *packed) unpack() (*helmchart.Chart, error) {
	p.unpacking.Do(func() {
		if p.fault = newBudget().spend(bytes.NewReader(p.Archive), 0); p.fault == nil {
			p.unpacked, p.fault = asInHelm3(loader.LoadArchive(bytes.NewReader(p.Archive)))
		}
	})
	return p.unpacked, p.fault
}

func (p *packed) verify(keyring File) error {
	keys, err := File{Path: cmp.Or(keyring.Path, DefaultKeyring()), Data: keyring.Data}.read()
	if err != nil {
		return fmt.Errorf("cannot read the keyring: %w", err)
	}
	path, err := writeTemp("", bytes.NewReader(keys)) // Helm reads a keyring only from a path
	if err != nil {
		return err
	}
	defer os.Remove(path)
	signatory, err := provenance.NewFromKeyring(path, "")
	if err != nil {
		return fmt.Errorf("cannot read the keyring: %w", err)
	}
	_, err = signatory.Verify(p.Archive, p.Provenance, p.FileName)
	return err
}

func writeTemp(dir string, data io.Reader) (string, error) {
	file, err := os.CreateTemp(dir, "fairlead-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, data)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
