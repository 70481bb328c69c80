package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
)

// identified is a filed type that has an identity and can be listed.
type identified struct{ filed }

// item is named by its arguments. It was once called a box, and its identity once had a single part.
type item struct{ identified }

func newItem() *item {
	parts := []string{"shelf", "name"}
	return &item{identified{newFiled("item", parts, parts)}}
}

// A ticket is numbered by the desk, so only a listing can find one whose create was interrupted.
func newTicket() *identified {
	return &identified{newFiled("ticket", nil, []string{"id"})}
}

func identityOf(version int64, names ...string) identityschema.Schema {
	required := map[string]identityschema.Attribute{}
	for _, name := range names {
		required[name] = identityschema.StringAttribute{RequiredForImport: true}
	}
	return identityschema.Schema{Version: version, Attributes: required}
}

func (i *identified) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, response *resource.IdentitySchemaResponse) {
	response.IdentitySchema = identityOf(0, i.identifiers...)
}

func (*identified) ListResourceConfigSchema(context.Context, list.ListResourceSchemaRequest, *list.ListResourceSchemaResponse) {
}

func (i *identified) List(ctx context.Context, request list.ListRequest, stream *list.ListResultsStream) {
	var problems diag.Diagnostics
	all := i.desk.ask(ctx, call{Action: "list", Key: i.suffix}, &problems)
	if problems.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(problems)
		return
	}
	stream.Results = func(push func(list.ListResult) bool) {
		for _, found := range all {
			// Only an item's key has a slash.
			if strings.Contains(found.Key, "/") != (len(i.parts) > 0) {
				continue
			}
			result := request.NewListResult(ctx)
			result.DisplayName = found.Key
			spread(ctx, result.Identity, &result.Diagnostics, found.Key, i.identifiers...)
			if request.IncludeResource {
				i.record(ctx, found, result.Resource, result.Identity, &result.Diagnostics)
			}
			if !push(result) {
				return
			}
		}
	}
}

func (i *item) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, response *resource.IdentitySchemaResponse) {
	response.IdentitySchema = identityOf(1, i.identifiers...)
}

func (i *item) UpgradeIdentity(context.Context) map[int64]resource.IdentityUpgrader {
	prior := identityOf(0, "path")
	upgrade := func(ctx context.Context, request resource.UpgradeIdentityRequest, response *resource.UpgradeIdentityResponse) {
		key := join(ctx, request.Identity, &response.Diagnostics, "path")
		shelf, name, _ := strings.Cut(key, "/")
		response.Diagnostics.Append(response.Identity.Set(ctx, struct {
			Shelf string `tfsdk:"shelf"`
			Name  string `tfsdk:"name"`
		}{shelf, name})...)
	}
	return map[int64]resource.IdentityUpgrader{0: {PriorSchema: &prior, IdentityUpgrader: upgrade}}
}

func (i *item) MoveState(context.Context) []resource.StateMover {
	fromBox := func(ctx context.Context, request resource.MoveStateRequest, response *resource.MoveStateResponse) {
		if request.SourceTypeName != "lab_box" || !strings.HasSuffix(request.SourceProviderAddress, "/trueup/lab") {
			return
		}
		var box struct{ Path, Text string }
		if err := json.Unmarshal(request.SourceRawState.JSON, &box); err != nil {
			response.Diagnostics.AddError("Cannot read the box", err.Error())
			return
		}
		i.record(ctx, object{box.Path, box.Text}, &response.TargetState, response.TargetIdentity, &response.Diagnostics)
	}
	return []resource.StateMover{{StateMover: fromBox}}
}
