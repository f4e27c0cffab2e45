//! `registers`, `register` and `mask` declarations.

use index_vec::IndexVec;

use super::*;
use crate::lang::{Register, RegisterFile, RegisterFileId, Registers, Transfer, Units, limits};

impl Resolver<'_> {
    pub(super) fn register_file(
        &mut self,
        name: Name,
        fields: &[Field],
        machine: &mut MachineRules,
    ) -> Resolved<()> {
        let keys = [
            "count",
            "of",
            "halves",
            "lane_masks",
            "subregisters",
            "classes",
            "bytes",
            "spill",
            "reload",
            "copy",
        ];
        let [count, of, halves, lane_masks, subregisters, classes, bytes, spill, reload, copy] =
            self.fields(fields, keys)?;
        let count = self
            .required(count, "count", name)
            .and_then(|count| self.count(count, limits::REGISTERS))?;
        if machine.registers.files.iter().any(|file| file.prefix == name.text) {
            return Err(self.error(name.span, format!("the registers `{name}` are declared twice")));
        }
        let halves = self.words(halves)?;
        let spill = spill.map(|opcode| self.slot_opcode(opcode, machine, true)).transpose()?;
        let reload = reload.map(|opcode| self.slot_opcode(opcode, machine, false)).transpose()?;
        let registers = &mut machine.registers;
        let (base, width, first_unit, units_each) = match of {
            Some(of) => {
                let base = self.file_named(of, registers)?;
                let RegisterFile { count: parts, first_unit, units_each, .. } =
                    registers.files[base];
                if parts % count != 0 || registers.files[base].base != base || !halves.is_empty() {
                    return Err(self.error(
                        of.span,
                        format!("these registers cannot be shared out among {count} others"),
                    ));
                }
                (base, parts / count, first_unit, units_each * (parts / count))
            }
            None => {
                let units_each = halves.len().clamp(1, limits::REGISTER_PARTS) as u32;
                (registers.files.next_idx(), 1, registers.new_units(count * units_each), units_each)
            }
        };
        let masks = lane_masks.into_iter().flat_map(syntax::Expr::items);
        let file = RegisterFile {
            prefix: name.text,
            count,
            base,
            width,
            first_unit,
            units_each,
            lane_masks: all(masks.map(|mask| self.count(mask, u32::MAX).map(u64::from)))?,
            subregisters: self.words(subregisters)?,
            classes: self.words(classes)?,
            bytes: bytes.map(|bytes| self.expr(bytes, &IndexVec::new())).transpose()?,
            copy: self.words(copy)?.pop(),
            halves,
            spill,
            reload,
        };
        if file.subregisters.len() > width as usize || file.halves.len() > limits::REGISTER_PARTS {
            return Err(self.error(name.span, "these registers do not have that many parts"));
        }
        registers.files.push(file);
        Ok(())
    }

    fn slot_opcode(
        &mut self,
        opcode: &syntax::Expr,
        machine: &MachineRules,
        stores: bool,
    ) -> Resolved<Symbol> {
        let name = self.name_in(opcode, "an instruction")?;
        match machine.insts.get(&name.text).and_then(|decl| decl.transfer.as_ref()) {
            Some(Transfer::Stores { .. }) if stores => Ok(name.text),
            Some(Transfer::Loads { .. }) if !stores => Ok(name.text),
            _ => Err(self.error(
                name.span,
                format!("expected an `inst` that `{}`", if stores { "stores" } else { "loads" }),
            )),
        }
    }

    pub(super) fn file_named(
        &mut self,
        prefix: &syntax::Expr,
        registers: &Registers,
    ) -> Resolved<RegisterFileId> {
        let name = self.name_in(prefix, "the prefix of a register file")?;
        let found = registers.files.position(|file| file.prefix == name.text);
        found.ok_or_else(|| {
            self.unknown(
                "register file",
                name,
                registers.files.iter().map(|file| file.prefix.as_str()),
            )
        })
    }

    /// A part that is not declared is declared by this, as a register with no parts.
    pub(super) fn named_register(
        &mut self,
        name: Name,
        fields: &[Field],
        registers: &mut Registers,
    ) -> Resolved<()> {
        let [parts] = self.fields(fields, ["parts"])?;
        if registers.find(name.text).is_some() {
            let message =
                format!("`{name}` is already a register; declare it before any that it is part of");
            return Err(self.error(name.span, message));
        }
        let mut units = Units::new();
        for part in self.words(parts)? {
            units.extend(registers.find(part).map(|Register { units, .. }| units).unwrap_or_else(
                || {
                    let own = Units::from_elem(registers.new_units(1), 1);
                    registers.named.insert(part, own.clone());
                    own
                },
            ));
        }
        if units.len() > limits::REGISTERS as usize {
            return Err(self.error(name.span, "this register has too many parts"));
        } else if units.is_empty() {
            units.push(registers.new_units(1));
        }
        registers.named.insert(name.text, units);
        Ok(())
    }

    pub(super) fn mask(
        &mut self,
        name: Name,
        fields: &[Field],
        registers: &mut Registers,
    ) -> Resolved<()> {
        let [preserves] = self.fields(fields, ["preserves"])?;
        let preserves = self.required(preserves, "preserves", name)?;
        registers.masks.insert(name.text, self.words(Some(preserves))?);
        Ok(())
    }
}
