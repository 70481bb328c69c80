//! Variables, local values, outputs and checks.

use super::reader::BlockReader;
use super::type_constraint::TypeConstraint;
use super::{Condition, Decoder, ResourceBlock};
use crate::lang::errors::{ephemeral_misplaced, invalid};
use crate::lang::limits;
use crate::lang::syntax::{Block, Expr};
use crate::model::{Diagnostic, Mark, Mode, Place, Str, Type, Value};

/// The arguments that a `module` block keeps for itself.
const RESERVED_NAMES: [&str; 9] =
    ["source", "version", "provider", "providers", "count", "for_each", "lifecycle", "depends_on", "locals"];

const NEEDS_DECLARATION: &str = "Declare it with ephemeral = true, or wrap the value in ephemeralasnull().";

pub struct Variable {
    pub name: Str,
    pub place: Place,
    /// `None` where no type is declared.
    pub constraint: Option<TypeConstraint>,
    /// The default, converted to the variable's type.
    pub default: Option<Value>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    pub description: Option<Str>,
    /// The message of `deprecated`, for the callers that still set it.
    pub deprecation: Option<Str>,
    pub validations: Vec<Condition>,
}

pub struct Local {
    pub value: Expr,
    pub place: Place,
}

pub struct Output {
    pub value: Expr,
    pub place: Place,
    pub constraint: Option<TypeConstraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub description: Option<Str>,
    pub deprecation: Option<Str>,
    pub depends_on: Vec<Expr>,
    pub preconditions: Vec<Condition>,
}

pub struct Check {
    pub place: Place,
    pub assertions: Vec<Condition>,
}

impl Variable {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Self {
        let name = block.labels[0].clone();
        let mut reader = BlockReader::new(block, decoder);
        if RESERVED_NAMES.contains(&name.as_str()) {
            reader.report(invalid("Invalid name", format!("\"{name}\" has a meaning of its own in a module block.")));
        }
        let mut variable = Self {
            name,
            place: reader.place.clone(),
            constraint: reader.constraint(),
            default: None,
            sensitive: reader.boolean("sensitive").unwrap_or(false),
            ephemeral: reader.boolean("ephemeral").unwrap_or(false),
            nullable: reader.boolean("nullable").unwrap_or(true),
            description: reader.text("description").map(|(text, _)| text),
            deprecation: reader.deprecation(),
            validations: reader.conditions("validation"),
        };
        // As in OpenTofu, a module's source may use a variable whether or not it is `const`.
        reader.boolean("const");
        if let Some(attribute) = reader.attribute("default") {
            let written = reader.constant(&attribute, &Type::Dynamic);
            let default =
                written.and_then(|it| reader.ok_or_report(variable.accept(it).map_err(|it| it.at(attribute.place))));
            // A wrong default is reported once, and not again as a missing value.
            variable.default = default.or(Some(Value::UNKNOWN));
        }
        reader.finish();
        variable
    }

    /// A copy that takes its value from the same sources, but neither converts nor validates it.
    pub fn unconverted(&self) -> Self {
        let reads_expressions = self.constraint.as_ref().is_some_and(|constraint| !constraint.ty.is_primitive());
        Self {
            name: self.name.clone(),
            place: self.place.clone(),
            constraint: reads_expressions.then_some(TypeConstraint::ANY),
            default: self.default.clone(),
            sensitive: self.sensitive,
            ephemeral: self.ephemeral,
            nullable: true,
            description: None,
            deprecation: None,
            validations: Vec::new(),
        }
    }

    /// The variable's value when it is given `value`.
    pub fn accept(&self, value: Value) -> Result<Value, Diagnostic> {
        let refuse = |detail: String| invalid("Invalid value for variable", detail);
        if value.has_ephemeral() && !self.ephemeral {
            return Err(ephemeral_misplaced(&format!("What is made from var.{}", self.name), NEEDS_DECLARATION));
        }
        let value = value.marked(declared_mark(self.sensitive, self.ephemeral));
        if value.is_null() && !self.nullable {
            return self.default.clone().ok_or_else(|| refuse(format!("var.{} cannot be null.", self.name)));
        }
        let Some(constraint) = &self.constraint else { return Ok(value.not_null_if(!self.nullable)) };
        limits::check_size(constraint.growth(&value))?;
        let converted =
            constraint.convert(&value).map_err(|error| refuse(format!("For var.{}: {error}.", self.name)))?;
        Ok(converted.not_null_if(!self.nullable))
    }
}

impl Output {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Self {
        let mut reader = BlockReader::new(block, decoder);
        let place = reader.place.clone();
        let output = Self {
            value: reader.required("value").map_or_else(|| Expr::literal(Value::NULL, place.clone()), |it| it.value),
            place,
            constraint: reader.constraint(),
            sensitive: reader.boolean("sensitive").unwrap_or(false),
            ephemeral: reader.boolean("ephemeral").unwrap_or(false),
            description: reader.text("description").map(|(text, _)| text),
            deprecation: reader.deprecation(),
            depends_on: reader.depends_on(),
            preconditions: reader.conditions("precondition"),
        };
        reader.finish();
        output
    }

    /// The output's value when its expression gives `value`.
    pub fn accept(&self, value: Value) -> Result<Value, Diagnostic> {
        if value.has_ephemeral() && !self.ephemeral {
            return Err(ephemeral_misplaced("What is made from this output", NEEDS_DECLARATION).at(self.value.place()));
        }
        let value = value.marked(declared_mark(self.sensitive, self.ephemeral));
        let Some(constraint) = &self.constraint else { return Ok(value) };
        let refuse = |error| invalid("Invalid value for output", format!("It does not fit its type: {error}."));
        let converted =
            limits::check_size(constraint.growth(&value)).and_then(|()| constraint.convert(&value).map_err(refuse));
        converted.map_err(|problem| problem.at(self.value.place()))
    }
}

fn declared_mark(sensitive: bool, ephemeral: bool) -> Mark {
    match (sensitive, ephemeral) {
        (_, true) => Mark::Ephemeral,
        (true, false) => Mark::Sensitive,
        (false, false) => Mark::Clear,
    }
}

impl Check {
    /// The check, and the data source that only it can use.
    pub fn decode(block: Block, decoder: &mut Decoder) -> (Self, Vec<ResourceBlock>) {
        let name = block.labels[0].clone();
        let mut reader = BlockReader::new(block, decoder);
        let check = Self { place: reader.place.clone(), assertions: reader.conditions("assert") };
        let mut data = Vec::new();
        for block in reader.blocks("data", &["TYPE", "NAME"]) {
            reader.decoder.check_labels(&block);
            data.push(ResourceBlock {
                check: Some(name.clone()),
                ..ResourceBlock::decode(block, Mode::Data, reader.decoder)
            });
        }
        if check.assertions.is_empty() || data.len() > 1 || data.iter().any(|data| data.repeat.is_some()) {
            let detail =
                "A check has at least one assert block, and at most one data block, without count or for_each.";
            reader.report(invalid("Invalid check block", detail));
        }
        reader.finish();
        (check, data)
    }
}

impl BlockReader<'_, '_> {
    fn constraint(&mut self) -> Option<TypeConstraint> {
        let constraint = TypeConstraint::decode(&self.attribute("type")?, &mut self.decoder.budget);
        self.decoder.problems.absorb(constraint)
    }

    fn deprecation(&mut self) -> Option<Str> {
        self.text("deprecated").map(|(message, _)| message)
    }
}
