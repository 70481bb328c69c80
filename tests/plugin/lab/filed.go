package main

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// filed is a type whose objects are on the desk. An object's id is its key there.
type filed struct {
	kept
	// parts are the arguments that make up the key. Without any, the desk chooses it.
	parts []string
	// identifiers are the attributes that make up the identity, if the type has one.
	identifiers []string
	desk        desk
}

type getter interface {
	GetAttribute(context.Context, path.Path, any) diag.Diagnostics
}

type setter interface {
	SetAttribute(context.Context, path.Path, any) diag.Diagnostics
}

func newFiled(suffix string, parts, identifiers []string) filed {
	arguments := attributes{}
	for _, part := range parts {
		replacing := []planmodifier.String{stringplanmodifier.RequiresReplace()}
		arguments[part] = schema.StringAttribute{Required: true, PlanModifiers: replacing}
	}
	maps.Copy(arguments, attributes{
		"text":      schema.StringAttribute{Required: true},
		"secret_wo": schema.StringAttribute{Optional: true, WriteOnly: true},
	})
	return filed{kept: kept{suffix, arguments}, parts: parts, identifiers: identifiers}
}

// A box has no identity and cannot be listed, so nothing can tell whether its create took effect.
func newBox() resource.Resource {
	box := newFiled("box", []string{"path"}, nil)
	return &box
}

func (f *filed) Configure(_ context.Context, request resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	f.desk, _ = request.ProviderData.(desk)
}

// Create lasts until the desk answers. If it is stopped, it tells the desk, and returns the object with an error.
func (f *filed) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	problems := &response.Diagnostics
	wanted := call{Action: "create", Key: join(ctx, request.Plan, problems, f.parts...)}
	wanted.Text = join(ctx, request.Plan, problems, "text")
	wanted.Secret = join(ctx, request.Config, problems, "secret_wo")
	made := f.desk.ask(ctx, wanted, problems)
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		made = f.desk.ask(ctx, call{Action: "stop", Key: wanted.Key}, problems)
	}
	for _, found := range made {
		response.State.Raw = request.Plan.Raw
		f.record(ctx, found, &response.State, response.Identity, problems)
	}
}

func (f *filed) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	problems := &response.Diagnostics
	question := call{Action: "read", Key: join(ctx, request.State, problems, "id")}
	question.Identity = f.identify(ctx, request.Identity, problems)
	if found := f.desk.ask(ctx, question, problems); len(found) > 0 {
		f.record(ctx, found[0], &response.State, response.Identity, problems)
	} else if !problems.HasError() {
		response.State.RemoveResource(ctx)
	}
}

// Update leaves the identity alone, so the framework fails it unless the identity was sent back.
func (f *filed) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	problems := &response.Diagnostics
	wanted := call{Action: "update", Key: join(ctx, request.State, problems, "id")}
	wanted.Text = join(ctx, request.Plan, problems, "text")
	wanted.Secret = join(ctx, request.Config, problems, "secret_wo")
	wanted.Identity = f.identify(ctx, request.Identity, problems)
	if f.desk.ask(ctx, wanted, problems); !problems.HasError() {
		response.State.Raw = request.Plan.Raw
	}
}

func (f *filed) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	problems := &response.Diagnostics
	order := call{Action: "delete", Key: join(ctx, request.State, problems, "id")}
	order.Identity = f.identify(ctx, request.Identity, problems)
	f.desk.ask(ctx, order, problems)
}

func (f *filed) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	key := request.ID
	if key == "" {
		key = f.identify(ctx, request.Identity, &response.Diagnostics)
	}
	f.record(ctx, object{Key: key}, &response.State, response.Identity, &response.Diagnostics)
}

// identify gives the key that an identity stands for, which is empty if none was sent.
func (f *filed) identify(ctx context.Context, identity *tfsdk.ResourceIdentity, problems *diag.Diagnostics) string {
	if identity == nil || identity.Raw.IsNull() {
		return ""
	}
	return join(ctx, identity, problems, f.identifiers...)
}

func (f *filed) record(ctx context.Context, found object, state setter, identity *tfsdk.ResourceIdentity, problems *diag.Diagnostics) {
	spread(ctx, state, problems, found.Key, "id")
	spread(ctx, state, problems, found.Text, "text")
	spread(ctx, state, problems, found.Key, f.parts...)
	spread(ctx, identity, problems, found.Key, f.identifiers...)
}

// join gives the values of these attributes, with slashes between them.
func join(ctx context.Context, source getter, problems *diag.Diagnostics, names ...string) string {
	var values []string
	for _, name := range names {
		var value types.String
		problems.Append(source.GetAttribute(ctx, path.Root(name), &value)...)
		values = append(values, value.ValueString())
	}
	return strings.Join(values, "/")
}

// spread undoes join.
func spread(ctx context.Context, target setter, problems *diag.Diagnostics, joined string, names ...string) {
	for index, value := range strings.SplitN(joined, "/", len(names)) {
		problems.Append(target.SetAttribute(ctx, path.Root(names[index]), value)...)
	}
}
