package server

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// An account is a user other than the one that runs this process.
type account struct{ uid, gid int }

// unprivileged returns an account for a server that refuses to run as root, or nil if we are not root.
func unprivileged() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(found.Uid)
			gid, gidErr := strconv.Atoi(found.Gid)
			return &account{uid, gid}, errors.Join(uidErr, gidErr)
		}
	}
	return nil, errors.New("PostgreSQL refuses to run as root, and there is no account named postgres or nobody to run it")
}

// reaches says whether the account may enter or run a path, and every folder above it. Root's home
// is the usual place where it may not.
func (a *account) reaches(path string) bool {
	if a == nil {
		return true
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		const othersMayEnter = 0o001
		info, err := os.Stat(path)
		if err != nil || info.Mode()&othersMayEnter == 0 {
			return false
		}
	}
	return true
}
