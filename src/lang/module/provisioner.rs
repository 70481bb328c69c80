//! `provisioner` blocks. Only `local-exec` can run, so the bodies of the others are not read.

use std::sync::Arc;

use super::reader::BlockReader;
use crate::lang::errors::{invalid, unsupported};
use crate::lang::syntax::{Block, Expr};
use crate::lang::walker::{Use, Walker};
use crate::model::{Diagnostic, Place, Str, Type};

pub struct Provisioner {
    /// Such as `local-exec`.
    pub kind: Str,
    pub place: Place,
    pub at_destroy: bool,
    pub continues_on_failure: bool,
    /// The arguments of `local-exec`, each with its type and with what is written for it.
    pub arguments: Vec<(&'static str, Type, Option<Expr>)>,
}

impl Provisioner {
    pub const LOCAL_EXEC: &str = "local-exec";

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().filter_map(|(_, _, written)| written.as_ref())
    }

    /// The error for running it, if it is of a kind that cannot run.
    pub fn refusal(&self) -> Option<Diagnostic> {
        let detail = "Only local-exec can run. Use cloud-init, or ssh in a local-exec.";
        let summary = format!("The provisioner \"{}\" is not supported", self.kind);
        (self.kind != Self::LOCAL_EXEC).then(|| unsupported(&summary, detail).at(self.place.clone()))
    }

    fn decode(kind: Str, mut reader: BlockReader) -> Self {
        let mut provisioner = Self {
            kind,
            place: reader.place.clone(),
            at_destroy: reader.is_second_keyword("when", ["create", "destroy"]),
            continues_on_failure: reader.is_second_keyword("on_failure", ["fail", "continue"]),
            arguments: Vec::new(),
        };
        if provisioner.kind != Self::LOCAL_EXEC {
            return provisioner;
        }
        provisioner.arguments = vec![
            ("command", Type::String, reader.required("command").map(|command| command.value)),
            ("interpreter", Type::list(Type::String), reader.expression("interpreter")),
            ("working_dir", Type::String, reader.expression("working_dir")),
            ("environment", Type::map(Type::String), reader.expression("environment")),
            ("quiet", Type::Bool, reader.expression("quiet")),
        ];
        reader.blocks("connection", &[]);
        if provisioner.at_destroy {
            provisioner.check_destroy_references(&mut reader);
        }
        reader.finish();
        provisioner
    }

    /// What else it could name may be gone by the time that it runs.
    fn check_destroy_references(&self, reader: &mut BlockReader) {
        let mut check = |used: Use| {
            let Use::Name { root, steps, place } = used else { return };
            let member = steps.first().and_then(|step| step.as_attribute());
            let is_key = root == "each" && member.is_some_and(|name| name == "key");
            if !is_key && !["self", "count", "path", "terraform", "tofu"].contains(&root.as_str()) {
                let detail = "With when = destroy, it can refer only to self, count.index, each.key and path.";
                reader.report(invalid("Invalid reference in a provisioner", detail).at(place));
            }
        };
        Walker::new(&mut check).all(self.expressions());
    }
}

impl BlockReader<'_, '_> {
    /// This also takes the `connection` blocks, which only the provisioners that cannot run would use.
    pub fn provisioners(&mut self) -> Arc<[Provisioner]> {
        self.blocks("connection", &[]);
        let blocks = self.blocks("provisioner", &["TYPE"]);
        let decode = |block: Block| Provisioner::decode(block.labels[0].clone(), BlockReader::new(block, self.decoder));
        blocks.into_iter().map(decode).collect()
    }

    fn is_second_keyword(&mut self, name: &'static str, [first, second]: [&str; 2]) -> bool {
        let Some(written) = self.expression(name) else { return false };
        let keyword = written.unquoted().ok().and_then(|it| it.as_keyword().cloned());
        if keyword.as_ref().is_none_or(|word| word != first && word != second) {
            self.report(invalid(format!("Invalid {name}"), format!("It is {first} or {second}.")).at(written.place()));
        }
        keyword.is_some_and(|word| word == second)
    }
}
