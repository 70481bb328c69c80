//! How the domain's types are kept in columns. The domain itself knows nothing of sqlx.

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgRow, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Row as _, Type};
use uuid::Uuid;

use crate::domain::{
    ApplyId, ApplyStatus, AuditAction, BindingId, CheckCause, DeliveryCause, DeliveryId, DeliveryStatus, DocumentsId,
    DriftCheckId, DriftStatus, FilesId, FindingId, Forge, HeadId, Keyword, Manager, MessageFormat, MessageId,
    NotificationEvent, OwnerId, PlanId, PlanStatus, PrincipalId, ReceiverId, RefId, Reviewers, Role, Scope,
    SnapshotCause, StepStatus, TokenId, WorkspaceId, WorkspaceName, WorkspacePattern,
};
use crate::model::{FilePath, Serial};
use crate::store::error::Result;

/// Builds a record from a row. Each field before the semicolon comes from the column of its name, and those
/// after it are written as in any struct literal.
macro_rules! from_columns {
    ($row:ident => $record:ident { $($column:ident),+ $(,)? $(; $($field:ident $(: $value:expr)?),+ $(,)?)? }) => {
        $record {
            $($column: sqlx::Row::try_get($row, stringify!($column))?,)+
            $($($field $(: $value)?,)+)?
        }
    };
}
pub(in crate::store) use from_columns;

/// Keeps a type in the columns of `$stored`, alone or in arrays, by way of two conversions.
macro_rules! column_type {
    ($name:ty as $stored:ty, $encode:expr, $decode:expr) => {
        impl Type<Postgres> for $name {
            fn type_info() -> PgTypeInfo {
                <$stored as Type<Postgres>>::type_info()
            }

            fn compatible(found: &PgTypeInfo) -> bool {
                <$stored as Type<Postgres>>::compatible(found)
            }
        }

        impl PgHasArrayType for $name {
            fn array_type_info() -> PgTypeInfo {
                <$stored as PgHasArrayType>::array_type_info()
            }
        }

        impl Encode<'_, Postgres> for $name {
            fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
                let encode: fn(&Self) -> $stored = $encode;
                <$stored as Encode<Postgres>>::encode(encode(self), buffer)
            }
        }

        impl Decode<'_, Postgres> for $name {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                let decode: fn($stored) -> Option<Self> = $decode;
                let stored = <$stored as Decode<Postgres>>::decode(value)?;
                decode(stored).ok_or_else(|| format!("the value is no {}", stringify!($name)).into())
            }
        }
    };
}

macro_rules! id_columns {
    ($($name:ident),+) => { $(column_type!($name as Uuid, |id| id.0, |id| Some($name(id)));)+ };
}

macro_rules! keyword_columns {
    ($($name:ident),+) => { $(column_type!($name as String, ToString::to_string, |word| <$name as Keyword>::from_word(&word));)+ };
}

id_columns!(WorkspaceId, PlanId, ApplyId, DriftCheckId, FindingId, DeliveryId, HeadId, ReceiverId, MessageId, TokenId);
id_columns!(OwnerId, PrincipalId, BindingId, RefId);
keyword_columns!(PlanStatus, ApplyStatus, StepStatus, DriftStatus, DeliveryStatus, SnapshotCause, CheckCause);
keyword_columns!(Role, AuditAction, Forge, Manager, MessageFormat, NotificationEvent, DeliveryCause, Reviewers);
column_type!(Serial as i64, |serial| serial.0, |serial| Some(Serial(serial)));
column_type!(DocumentsId as [u8; 32], |id| id.0, |hash| Some(DocumentsId(hash)));
column_type!(FilesId as [u8; 32], |id| id.0, |hash| Some(FilesId(hash)));
column_type!(WorkspaceName as String, ToString::to_string, |name| Some(WorkspaceName::from_stored(name)));
column_type!(FilePath as String, |path| path.as_str().to_owned(), |text| FilePath::new(&text).ok());
column_type!(WorkspacePattern as String, ToString::to_string, |text| Some(WorkspacePattern::from_stored(text)));

/// The scope in a row's `workspaces` column, where null stands for all.
pub fn scope_of(row: &PgRow) -> sqlx::Result<Scope> {
    row.try_get::<Option<Vec<WorkspacePattern>>, _>("workspaces").map(Scope::from)
}
