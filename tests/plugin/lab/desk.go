package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// desk is the client of a small system that a test runs on loopback. Its server is in ../desk.rs.
type desk struct{ url, token string }

type call struct {
	Action string `json:"action"`
	Key    string `json:"key"`
	Text   string `json:"text"`
	// Secret is the value of a write-only argument.
	Secret string `json:"secret"`
	// Identity is the identity that the plugin was sent, as a key.
	Identity string `json:"identity"`
	Token    string `json:"token"`
}

type object struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

// ask gives the objects that the call concerns. A failure is added to problems.
func (d desk) ask(ctx context.Context, request call, problems *diag.Diagnostics) []object {
	found, err := d.post(ctx, request)
	if err != nil {
		problems.AddError(fmt.Sprintf("Cannot %s %s", request.Action, request.Key), err.Error())
	}
	return found
}

func (d desk) post(ctx context.Context, request call) ([]object, error) {
	request.Token = d.token
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(outgoing)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	if body, err = io.ReadAll(answer.Body); err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		return nil, errors.New(string(body))
	}
	var found []object
	return found, json.Unmarshal(body, &found)
}
