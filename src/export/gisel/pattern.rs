//! The left side of a rule as MIR patterns.

use super::{Opcode, Refusal, double, instruction};
use crate::ir::Element;
use crate::lang::{Binds, Pattern, PatternKind, Rule, RuleSet, Shape, VarId};

/// The register that the matched value is in.
pub const ROOT: &str = "reg0";

/// A match, with names for what it binds. The instruction that defines `$regN` is `$miN`.
pub struct Match<'a> {
    pub rules: &'a RuleSet,
    pub rule: &'a Rule,
    patterns: Vec<String>,
    /// C++ conditions that the patterns cannot state.
    checks: Vec<String>,
    /// The names of the instructions that stand for operators.
    pub instructions: Vec<String>,
    /// Every register, the root first.
    pub registers: Vec<(String, Shape)>,
    /// The variables that are bound to a `G_FCONSTANT`.
    pub float_constants: Vec<VarId>,
}

impl<'a> Match<'a> {
    pub fn new(rules: &'a RuleSet, rule: &'a Rule, left: &Pattern) -> Result<Self, Refusal> {
        let (patterns, checks, instructions, registers, float_constants) = Default::default();
        let mut matched =
            Match { rules, rule, patterns, checks, instructions, registers, float_constants };
        matched.operand(left)?;
        Ok(matched)
    }

    /// All that follows `match`.
    pub fn clauses(&self) -> Result<Vec<String>, Refusal> {
        let checks = [self.checks.clone(), self.conditions()?].concat();
        let code = format!("[{{ return {}; }}]", checks.join(" &&\n                   "));
        Ok(self.patterns.iter().cloned().chain((!checks.is_empty()).then_some(code)).collect())
    }

    /// The register of a variable. Its name is kept from clashing with the ones made here.
    pub fn variable(&self, variable: VarId) -> String {
        let is_root = self.rule.left.application().is_some_and(|root| root.name == Some(variable));
        match self.rule.variables[variable].name.as_str() {
            _ if is_root => ROOT.to_owned(),
            name if name.starts_with(|first: char| first.is_alphabetic())
                && !name.contains(['_', '.'])
                && ["reg", "mi", "new"].iter().all(|prefix| !name.starts_with(prefix)) =>
            {
                name.to_owned()
            }
            _ => format!("var_{}", variable.index()),
        }
    }

    pub fn is_float(&self, shape: &Shape) -> bool {
        self.rule
            .generics
            .elements_of(shape)
            .iter()
            .all(|element| matches!(element, Element::Float(_)))
    }

    /// A matched register that has this type.
    pub fn register_of(&self, shape: Shape) -> Result<&str, Refusal> {
        let found = self.registers.iter().find(|(_, known)| *known == shape);
        found
            .map(|(name, _)| name.as_str())
            .ok_or_else(|| "it makes a value of a type that it does not match".to_owned())
    }

    /// Adds the patterns for an operand, and gives its register.
    fn operand(&mut self, pattern: &Pattern) -> Result<String, Refusal> {
        let number = self.registers.len();
        let variable = match &pattern.kind {
            PatternKind::Variable(variable, _) => Some(*variable),
            _ => pattern.application().and_then(|application| application.name),
        };
        let register = variable.map_or(format!("reg{number}"), |variable| self.variable(variable));
        self.registers.push((register.clone(), pattern.shape));
        let is_float = self.is_float(&pattern.shape);
        match &pattern.kind {
            PatternKind::Variable(_, Binds::Anything) => {}
            PatternKind::Variable(variable, _) => {
                self.float_constants.extend(is_float.then_some(*variable));
                self.constant(&register, is_float);
            }
            PatternKind::Literal(value) => {
                self.constant(&register, is_float);
                self.checks.push(match is_float {
                    true => format!(
                        "${{{register}_imm}}.getFPImm()->isExactlyValue({})",
                        double(value.to_f64())
                    ),
                    false => format!(
                        "${{{register}_imm}}.getCImm()->getValue().trySExtValue() == {value}"
                    ),
                });
            }
            PatternKind::Computed(_) => return Err("it computes a constant".to_owned()),
            PatternKind::Apply(application) => {
                let opcode = Opcode::of(&self.rules.ops[application.op])?;
                let mut operands = vec![format!("${register}")];
                if let Some(predicate) = &opcode.predicate {
                    operands.push(format!("${register}_pred"));
                    self.checks.push(format!(
                        "${{{register}_pred}}.getPredicate() == CmpInst::{predicate}"
                    ));
                }
                self.instructions.push(format!("mi{number}"));
                for operand in &application.operands {
                    operands.push(format!("${}", self.operand(operand)?));
                }
                self.patterns.push(format!(
                    "{}:$mi{number}",
                    instruction(&opcode, operands, application.flags)
                ));
            }
        }
        Ok(register)
    }

    /// A bare number in a pattern matches only an integer, so constants are instructions here.
    fn constant(&mut self, register: &str, is_float: bool) {
        let opcode = if is_float { "G_FCONSTANT" } else { "G_CONSTANT" };
        let pattern = format!("({opcode} ${register}, ${register}_imm)");
        if !self.patterns.contains(&pattern) {
            self.patterns.push(pattern);
        }
    }
}
