//! Decodes the blocks of a folder into a module.

use std::sync::Arc;

use super::reader::declare;
use super::refactoring::check_moves;
use super::settings::decode_terraform_block;
use super::{
    Check, Decoder, ImportBlock, Local, Module, ModuleCall, MovedBlock, Output, ProviderBlock, RemovedBlock,
    ResourceBlock, Variable,
};
use crate::lang::errors::actions;
use crate::lang::syntax::{Block, Item};
use crate::model::{FilePath, Mode, ResourceName};

impl Module {
    /// Decodes and checks as much of the module as it can. The problems are added to the decoder's.
    pub fn load(folder: &FilePath, decoder: &mut Decoder) -> Self {
        let module = Self::declared_in(folder, decoder);
        module.check_references(&mut decoder.problems);
        check_moves(&module.moves, &mut decoder.problems);
        Self { attribute_paths: module.find_attribute_paths(), ..module }
    }

    /// Decodes the declarations, but does not check what they refer to.
    pub fn declared_in(folder: &FilePath, decoder: &mut Decoder) -> Self {
        let (blocks, is_complete) = decoder.blocks_in(folder);
        let mut module = Self { is_complete, ..Self::default() };
        blocks.into_iter().for_each(|block| module.add(block, decoder));
        module
    }

    fn add(&mut self, block: Block, decoder: &mut Decoder) {
        let (name, place) = (block.labels.last().cloned().unwrap_or_default(), block.place.clone());
        decoder.check_labels(&block);
        let added = match block.kind.clone().as_str() {
            "terraform" => return decode_terraform_block(block, &mut self.requirements, decoder),
            "locals" => return block.body.items.into_iter().for_each(|item| self.add_local(item, decoder)),
            "resource" => return self.add_resource(ResourceBlock::decode(block, Mode::Managed, decoder), decoder),
            "data" => return self.add_resource(ResourceBlock::decode(block, Mode::Data, decoder), decoder),
            "ephemeral" => return self.add_resource(ResourceBlock::decode(block, Mode::Ephemeral, decoder), decoder),
            "moved" => return self.moves.extend(MovedBlock::decode(block, decoder)),
            "removed" => return self.removals.extend(RemovedBlock::decode(block, decoder)),
            "import" => return self.imports.extend(ImportBlock::decode(block, decoder).map(Arc::new)),
            "variable" => declare(&mut self.variables, name, Variable::decode(block, decoder), |it| &it.place),
            "output" => declare(&mut self.outputs, name, Output::decode(block, decoder), |it| &it.place),
            "module" => declare(&mut self.calls, name, Arc::new(ModuleCall::decode(block, decoder)), |it| &it.place),
            "provider" => {
                let provider = Arc::new(ProviderBlock::decode(block, decoder));
                declare(&mut self.providers, provider.name.clone(), provider, |it| &it.place)
            }
            "check" => {
                let (check, data) = Check::decode(block, decoder);
                data.into_iter().for_each(|data| self.add_resource(data, decoder));
                declare(&mut self.checks, name, check, |it| &it.place)
            }
            _ => Err(actions()),
        };
        decoder.problems.absorb(added.map_err(|problem| problem.at(place)));
    }

    fn add_local(&mut self, item: Item, decoder: &mut Decoder) {
        let added = item.into_attribute().and_then(|attribute| {
            let local = Local { value: attribute.value, place: attribute.place };
            declare(&mut self.locals, attribute.name, local, |it| &it.place)
        });
        decoder.problems.absorb(added);
    }

    fn add_resource(&mut self, resource: ResourceBlock, decoder: &mut Decoder) {
        let name = ResourceName::clone(&resource.name);
        decoder.problems.absorb(declare(&mut self.resources, name, Arc::new(resource), |it| &it.place));
    }
}
