package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/internal/atomicfile"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func newKeygen() *cobra.Command {
	var (
		dir, from string
		set       params.Set
		seed      [32]byte
		force     bool
	)
	cmd := &cobra.Command{
		Use:   "keygen --dir DIR",
		Short: "Make a client key and a server key",
		Long: `Make DIR/client.key, which must stay secret, and DIR/server.key, which goes to
whoever computes. With --from, make only the server key of a client key that
exists; it is the same key each time.`,
		Example: `  radix-cli keygen --dir keys
  radix-cli keygen --dir upload --from keys/client.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if from != "" {
				return remakeServerKey(dir, from, force)
			}
			chosen := cmd.Flags().Changed("seed")
			if !chosen {
				seed = scheme.NewSeed()
			}
			client := (*radix.ClientKey)(scheme.NewClientKey(set, seed, chosen))
			warnIfWeak(client)
			return keygen(dir, client, true, force)
		},
	}
	addPath(cmd, &dir, "dir", "DIR", "directory for the keys, made if need be")
	addParams(cmd, &set)
	addSeed(cmd, &seed, "32 bytes that determine the keys, for tests only")
	addPath(cmd, &from, "from", "CLIENT_KEY", "make the server key of this client key")
	cmd.Flags().BoolVar(&force, "force", false, "replace keys that exist; what they encrypted is lost")
	markRequired(cmd, "dir")
	must(cmd.MarkFlagDirname("dir"))
	cmd.MarkFlagsMutuallyExclusive("from", "seed")
	cmd.MarkFlagsMutuallyExclusive("from", "params")
	return cmd
}

func remakeServerKey(dir, from string, force bool) error {
	client, err := loadKey(from, radix.ReadClientKey)
	if err != nil {
		return err
	}
	clientName, serverName := keyNames(dir)
	if atomicfile.Resolve(from) == atomicfile.Resolve(serverName) {
		return fmt.Errorf("will not replace %s: it is the client key", serverName)
	}
	if other, err := readFile(clientName, radix.ReadClientKey); err == nil && other.ID() != client.ID() {
		return fmt.Errorf("%s is another key than %s, and would not match the new server key", clientName, from)
	}
	return keygen(dir, client, false, force)
}

func keygen(dir string, client *radix.ClientKey, withClient, force bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return inFile(dir, err)
	}
	_, err := writeKeys(dir, client, withClient, force)
	if err == nil {
		err = outputs.Commit()
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; --force replaces it", err)
	}
	if err != nil {
		return err
	}
	clientName, serverName := keyNames(dir)
	if withClient {
		notice("wrote %s; keep it secret", clientName)
	}
	notice("wrote %s, of key set %s", serverName, client.ID())
	return nil
}

func keyNames(dir string) (client, server string) {
	return filepath.Join(dir, "client.key"), filepath.Join(dir, "server.key")
}

// writeKeys adds key files to the outputs. The client key goes first, because
// the server key can be made again from it.
func writeKeys(dir string, client *radix.ClientKey, withClient, force bool) (*radix.ServerKey, error) {
	clientName, serverName := keyNames(dir)
	if withClient {
		f, err := outputs.Create(clientName, atomicfile.Options{Secret: true, Exclusive: !force})
		if err != nil {
			return nil, err
		}
		if err := fill(f, client); err != nil {
			return nil, err
		}
	}
	f, err := outputs.Create(serverName, atomicfile.Options{Exclusive: !force})
	if err != nil {
		return nil, err
	}
	server := makeServerKey(client)
	defer startProgress("writing the server key", unknownTotal).stop()
	return server, fill(f, server)
}

func makeServerKey(client *radix.ClientKey) *radix.ServerKey {
	shape, _ := scheme.ShapeOf(client.Params(), scheme.Bootstrap) // every set has one, and it is nearly all of the key
	p := startProgress("making the server key", shape.Words())
	defer p.stop()
	return (*radix.ServerKey)((*scheme.ClientKey)(client).ServerKey(func(words int) { p.done.Add(int64(words)) }))
}
