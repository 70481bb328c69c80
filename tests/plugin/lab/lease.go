package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const (
	leaseKey   = "lease"
	renewAfter = time.Second
)

// lease is an ephemeral token, which the desk accepts until it is closed.
type lease struct{ desk desk }

type leaseModel struct {
	Name      string       `tfsdk:"name"`
	Renewable types.Bool   `tfsdk:"renewable"`
	Token     types.String `tfsdk:"token"`
}

type privateData interface {
	GetKey(context.Context, string) ([]byte, diag.Diagnostics)
	SetKey(context.Context, string, []byte) diag.Diagnostics
}

func newLease() ephemeral.EphemeralResource {
	return &lease{}
}

func (*lease) Metadata(_ context.Context, request ephemeral.MetadataRequest, response *ephemeral.MetadataResponse) {
	response.TypeName = request.ProviderTypeName + "_lease"
}

// Schema leaves the token unmarked, so that only its being ephemeral keeps it out of sight.
func (*lease) Schema(_ context.Context, _ ephemeral.SchemaRequest, response *ephemeral.SchemaResponse) {
	response.Schema.Attributes = map[string]schema.Attribute{
		"name":      schema.StringAttribute{Required: true},
		"renewable": schema.BoolAttribute{Optional: true},
		"token":     schema.StringAttribute{Computed: true},
	}
}

func (l *lease) Configure(_ context.Context, request ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	l.desk, _ = request.ProviderData.(desk)
}

func (l *lease) Open(ctx context.Context, request ephemeral.OpenRequest, response *ephemeral.OpenResponse) {
	var model leaseModel
	if response.Diagnostics.Append(request.Config.Get(ctx, &model)...); response.Diagnostics.HasError() {
		return
	}
	for _, opened := range l.desk.ask(ctx, call{Action: "open", Key: model.Name}, &response.Diagnostics) {
		model.Token = types.StringValue(opened.Text)
		response.Diagnostics.Append(response.Result.Set(ctx, model)...)
		remember(ctx, response.Private, call{Key: model.Name, Secret: opened.Text}, &response.Diagnostics)
	}
	if model.Renewable.ValueBool() {
		response.RenewAt = time.Now().Add(renewAfter)
	}
}

// Renew adds a mark to the private bytes, which shows whether the next call gets the latest ones.
func (l *lease) Renew(ctx context.Context, request ephemeral.RenewRequest, response *ephemeral.RenewResponse) {
	held := recall(ctx, request.Private, "renew", &response.Diagnostics)
	held.Text += "+"
	l.desk.ask(ctx, held, &response.Diagnostics)
	remember(ctx, response.Private, held, &response.Diagnostics)
	response.RenewAt = time.Now().Add(renewAfter)
}

func (l *lease) Close(ctx context.Context, request ephemeral.CloseRequest, response *ephemeral.CloseResponse) {
	l.desk.ask(ctx, recall(ctx, request.Private, "close", &response.Diagnostics), &response.Diagnostics)
}

func remember(ctx context.Context, private privateData, held call, problems *diag.Diagnostics) {
	encoded, err := json.Marshal(held)
	if err != nil {
		problems.AddError("Cannot keep the lease", err.Error())
		return
	}
	problems.Append(private.SetKey(ctx, leaseKey, encoded)...)
}

func recall(ctx context.Context, private privateData, action string, problems *diag.Diagnostics) call {
	var held call
	encoded, found := private.GetKey(ctx, leaseKey)
	problems.Append(found...)
	if err := json.Unmarshal(encoded, &held); err != nil {
		problems.AddError("The lease's private bytes were not sent back", err.Error())
	}
	held.Action = action
	return held
}
