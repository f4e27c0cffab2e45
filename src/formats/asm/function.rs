//! Builds a [`Function`] from its statements.

use super::Assembly;
use super::dual::{self, Spelled, Unreadable};
use super::flow::{self, Field};
use super::operand::{self, OperandReader};
use super::statement::{Kind, Statement, split_name};
use crate::ir::{Block, BlockId, Dialect, Function, Inst, Operand, OperandFlags, Traits};
use crate::source::{Diagnostic, Span, intern};

/// `code` has at least one instruction.
pub fn read(assembly: &Assembly, code: &[Statement]) -> Result<Function, Diagnostic> {
    let name = if code[0].kind == Kind::Label { code[0].name } else { &code[0].name[..0] };
    let mut builder = Builder {
        assembly,
        function: Function::new(name, assembly.span(name), Dialect::Asm),
        reader: OperandReader::new(&assembly.symbols),
    };
    builder.describe_target();

    let blocks = flow::blocks(code);
    let high_bits = flow::high_bits(code, &blocks, &assembly.symbols);
    for (block, high_bits) in blocks.into_iter().zip(high_bits) {
        builder.reader.high_bits = high_bits;
        builder.block(&code[block.lines], block.successors)?;
    }
    Ok(builder.function)
}

struct Builder<'a> {
    assembly: &'a Assembly<'a>,
    function: Function,
    reader: OperandReader<'a>,
}

impl Builder<'_> {
    fn describe_target(&mut self) {
        let Builder { assembly, function, .. } = self;
        function.target = assembly.target.clone();
        let descriptor =
            assembly.descriptors.get(function.name.as_str()).copied().unwrap_or_default();
        let value = |field: Option<&str>| assembly.symbols.evaluate(field?);
        if value(descriptor.wavefront_size32) == Some(0) {
            function.target.features = Some("+wavefrontsize64".into());
        }
        if let Some(count) = value(descriptor.next_free_vgpr) {
            let property = ("amdhsa_next_free_vgpr".into(), count.to_string().into());
            function.machine.properties.push(property);
        }
    }

    fn block(&mut self, lines: &[Statement], successors: Vec<BlockId>) -> Result<(), Diagnostic> {
        let start = self.function.insts.len() as u32;
        for line in lines.iter().filter(|line| line.kind == Kind::Instruction) {
            if dual_mnemonic(line.name).is_some() {
                self.pair(line)?;
            } else {
                self.single(line);
            }
            self.reader.high_bits = self.reader.high_bits.after(line, &self.assembly.symbols);
        }
        let label = if lines[0].kind == Kind::Label { lines[0].name } else { &lines[0].name[..0] };
        let mut block =
            Block::new(self.assembly.span(label), start..self.function.insts.len() as u32);
        block.successors = successors;
        block.number = self.function.blocks.len() as u32;
        self.function.blocks.push(block);
        Ok(())
    }

    /// Keeps only the numbered registers, which show how many the function uses.
    fn single(&mut self, line: &Statement) {
        let has_result = (line.name.starts_with("v_") && !line.name.starts_with("v_cmp"))
            || (line.name.contains("_load_") && !line.name.contains("lds"));
        let start = self.function.operands.len();
        for (index, text) in operand::split(line.operands).enumerate() {
            let is_result = has_result && index == 0;
            let field = if is_result { Field::Destination } else { Field::Unsure };
            let (_, bare) = operand::strip_modifiers(text);
            if let Some(kind) = self.reader.numbered_register(bare, field) {
                self.push_operand((kind, text), is_result);
            }
        }
        self.push_inst(line.name, start, self.extent(line.name, line.operands), Traits::empty());
    }

    fn pair(&mut self, line: &Statement) -> Result<(), Diagnostic> {
        let halves = line.operands.split_once("::").map(|(x, y)| (x.trim(), split_name(y.trim())));
        let Some((x_operands, (y_name, y_operands))) = halves else {
            let span = self.extent(line.name, line.operands);
            return Err(Diagnostic::error(
                span,
                "expected `::` and a second instruction after this",
            ));
        };
        self.half(line.name, x_operands, Traits::OPENS_BUNDLE)?;
        self.half(y_name, y_operands, Traits::BUNDLED)
    }

    fn half(&mut self, name: &str, operands: &str, traits: Traits) -> Result<(), Diagnostic> {
        let (span, start) = (self.extent(name, operands), self.function.operands.len());
        let mnemonic = dual_mnemonic(name).ok_or_else(|| {
            Diagnostic::error(span, format!("expected a `{}` instruction", dual::PREFIX))
        })?;
        match dual::read(&mnemonic, operands, &mut self.reader) {
            Ok(half) => {
                for (index, &operand) in half.operands.iter().enumerate() {
                    self.push_operand(operand, index == 0);
                }
                self.push_inst(&half.opcode, start, span, traits);
            }
            Err(Unreadable::Mnemonic) => self.push_inst(name, start, span, traits),
            Err(Unreadable::OperandCount(count)) => {
                return Err(Diagnostic::error(span, format!("`{name}` takes {count} operands")));
            }
        }
        Ok(())
    }

    fn push_operand(&mut self, (kind, text): Spelled, is_result: bool) {
        let flags = if is_result { OperandFlags::DEF } else { OperandFlags::empty() };
        self.function.operands.push(Operand::new(kind, flags, self.assembly.span(text)));
    }

    fn push_inst(&mut self, opcode: &str, first_operand: usize, span: Span, traits: Traits) {
        let operands = first_operand as u32..self.function.operands.len() as u32;
        let inst = Inst::new(intern(opcode), self.function.blocks.next_idx(), operands, span);
        self.function.insts.push(Inst { traits, ..inst });
    }

    fn extent(&self, name: &str, operands: &str) -> Span {
        let name = self.assembly.span(name);
        if operands.is_empty() { name } else { name.to(self.assembly.span(operands)) }
    }
}

/// What follows `v_dual_`, in lower case.
fn dual_mnemonic(name: &str) -> Option<String> {
    let (prefix, rest) = name.split_at_checked(dual::PREFIX.len())?;
    prefix.eq_ignore_ascii_case(dual::PREFIX).then(|| rest.to_ascii_lowercase())
}
