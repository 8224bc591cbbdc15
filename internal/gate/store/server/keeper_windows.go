package server

import (
	"errors"
	"os"
)

func keep(recipe, string, *os.File) (*Server, error) {
	return nil, errors.New("on Windows, start the server yourself and give its URL as the store")
}
