//! The limit on the size of the syntax trees.

use crate::lang::limits;
use crate::model::{Diagnostic, Place};

/// How many more nodes the files that are read together may have.
pub struct NodeBudget(usize);

impl Default for NodeBudget {
    fn default() -> Self {
        Self(limits::SYNTAX_NODES)
    }
}

impl NodeBudget {
    pub(super) fn left(&self) -> usize {
        self.0
    }

    pub(super) fn spend(&mut self, nodes: usize, place: &Place) -> Result<(), Diagnostic> {
        self.0 = self.0.checked_sub(nodes).ok_or_else(|| {
            let detail =
                format!("The limit is {} expressions and blocks, with YAML aliases written out.", limits::SYNTAX_NODES);
            limits::exceeded("The documents are too large", detail).at(place.clone())
        })?;
        Ok(())
    }
}
