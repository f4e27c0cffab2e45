//! `dual` and `half` declarations.

use itertools::Itertools;

use super::checks::variables;
use super::*;
use crate::ir::OperandKind;
use crate::lang::{Dual, HalfDecl, HalfPart, InstDecl};

const HALF_KEYS: [&str; 4] = ["of", "from", "operands", "reads"];

impl Resolver<'_> {
    pub(super) fn dual(
        &mut self,
        name: Name,
        fields: &[Field],
        item: &Item,
        machine: &mut MachineRules,
    ) -> Resolved<()> {
        let [opcode, pass, either, x, y] =
            self.fields(fields, ["opcode", "pass", "either", "x", "y"])?;
        let opcode = self.required(opcode, "opcode", name)?;
        let opcode = self.name_in(opcode, "a string")?;
        let spelling = opcode.as_str().split('*').map(str::to_owned).collect_array();
        let Some(spelling) =
            spelling.filter(|[prefix, infix, _]| !prefix.is_empty() && !infix.is_empty())
        else {
            return Err(
                self.error(opcode.span, "expected text, a `*` for X, more text, and a `*` for Y")
            );
        };
        let either = self.words(either)?;
        machine.duals.push(Dual {
            name: name.text,
            guard: self.guard(item, None, &variables([]))?,
            spelling,
            sides: [self.words(x)?, self.words(y)?].map(|own| [&either[..], &own].concat()),
            pass: self.words(pass)?.first().copied(),
        });
        Ok(())
    }

    /// Any other property gives the value of the operand that it names.
    pub(super) fn half(
        &mut self,
        name: Name,
        fields: &[Field],
        machine: &mut MachineRules,
    ) -> Resolved<()> {
        let (known, others): (Vec<_>, Vec<_>) =
            fields.iter().cloned().partition(|field| HALF_KEYS.contains(&field.key.as_str()));
        let [of, from, operands, reads] = self.fields(&known, HALF_KEYS)?;
        let of = self.required(of, "of", name)?;
        let dual = self.name_in(of, "the name of a `dual`")?;
        if !machine.duals.iter().any(|it| it.name == dual.text) {
            return Err(self.unknown(
                "dual",
                dual,
                machine.duals.iter().map(|it| it.name.as_str()),
            ));
        }
        let given = all(others
            .iter()
            .map(|field| Ok((field.key.text, self.given(&field.value, machine)?))))?;
        let (sources, reads) =
            (operands.map(|list| self.words(Some(list))).transpose()?, self.words(reads)?);

        for item in self.required(from, "from", name)?.items() {
            let opcode = self.name_in(item, "an instruction")?;
            let Some(inst) = self
                .lookup(opcode)
                .and(machine.insts.get(&opcode.text))
                .filter(|it| it.results == 1)
            else {
                return Err(self.error(
                    opcode.span,
                    format!("expected an `inst` with one result, found `{opcode}`"),
                ));
            };
            let parts = parts(inst, sources.as_deref(), &given);
            let is_taken =
                |at: &usize| parts.iter().any(|&(_, part)| part == HalfPart::Operand(*at));
            let half = HalfDecl {
                name: name.text,
                dual: dual.text,
                opcode: opcode.text,
                operand_count: inst.operands.len(),
                dropped: (0..inst.operands.len()).filter(|at| !is_taken(at)).collect(),
                implied: given
                    .iter()
                    .copied()
                    .filter(|(key, _)| parts.iter().all(|(part, _)| part != key))
                    .collect(),
                parts,
                reads: reads.clone(),
            };
            let names = |half: &HalfDecl| half.parts.iter().map(|&(name, _)| name).collect_vec();
            let namesake =
                machine.halves.iter().find(|it| (it.dual, it.name) == (half.dual, half.name));
            if namesake.is_some_and(|it| names(it) != names(&half)) {
                return Err(self.error(
                    opcode.span,
                    format!("this gives `{name}` other operands than it had before"),
                ));
            }
            machine.halves.push(half);
        }
        Ok(())
    }

    fn given(&mut self, value: &syntax::Expr, machine: &MachineRules) -> Resolved<OperandKind> {
        match (&value.kind, value.name()) {
            (&ExprKind::Number(Number::Int(number)), _) => Ok(OperandKind::Immediate(number)),
            (_, Some(name)) if machine.registers.find(name.text).is_some() => {
                Ok(OperandKind::Physical(name.text))
            }
            _ => Err(self.error(value.span, "expected an integer or a register")),
        }
    }
}

/// The result and the `sources`, which by default are those of the instruction.
fn parts(
    inst: &InstDecl,
    sources: Option<&[Symbol]>,
    given: &[(Symbol, OperandKind)],
) -> Vec<(Symbol, HalfPart)> {
    let own = inst.operands.iter().map(|operand| operand.name).collect_vec();
    let part = |&name: &Symbol| {
        let value =
            given.iter().find(|(key, _)| *key == name).map_or(OperandKind::Immediate(0), |it| it.1);
        (name, inst.position(name).map_or(HalfPart::Given(value), HalfPart::Operand))
    };
    own[..1].iter().chain(sources.unwrap_or(&own[1..])).map(part).collect()
}
