//! Describes the domain's enums in OpenAPI, so that the domain needs no utoipa.

use std::borrow::Cow;

use utoipa::openapi::schema::{ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::domain::{self, Keyword};

macro_rules! describe {
    ($keyword:ident) => {
        describe!($keyword, stringify!($keyword), None);
    };
    ($keyword:ident, $description:literal) => {
        describe!($keyword, stringify!($keyword), Some($description));
    };
    ($keyword:ident, $name:expr, $description:expr) => {
        impl PartialSchema for domain::$keyword {
            fn schema() -> RefOr<Schema> {
                schema_of::<Self>($description)
            }
        }

        impl ToSchema for domain::$keyword {
            fn name() -> Cow<'static, str> {
                $name.into()
            }
        }
    };
}

describe!(ApplyStatus);
describe!(AuditAction);
describe!(CheckCause, "What started a drift check.");
describe!(DeliveryCause, "What has made trueup ask the forge.");
describe!(DeliveryStatus);
describe!(Reviewers, "Whose reviews of a pull request count as approvals of its merge.");
describe!(DriftStatus);
describe!(Forge, "A kind of server that hosts repositories.");
describe!(MessageFormat);
describe!(NotificationEvent, "Occasion", Some("The kind of event that a notification reports."));
describe!(PlanStatus);
describe!(PrincipalKind, "Who is behind a token.");
describe!(Role, "What a person or a token may do. Each role may do everything that the roles before it may.");
describe!(Manager, "Who may change a workspace's state.");
describe!(SnapshotCause, "What made a snapshot.");
describe!(StepStatus);

fn schema_of<K: Keyword>(description: Option<&str>) -> RefOr<Schema> {
    let words = K::ALL.iter().map(|keyword| keyword.as_str());
    ObjectBuilder::new().schema_type(Type::String).description(description).enum_values(Some(words)).into()
}
