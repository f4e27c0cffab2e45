//! Splits on the facts that no rule changes: the cpu, the function, the phase and the types.
//!
//! A *setting* fixes all of these but the types. An *instance* is a rule at one choice of types,
//! with what a setting leaves of its guard. A *case* is the instances that a setting enables, and
//! many settings have the same one.

use std::collections::hash_map::Entry;

use index_vec::IndexVec;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::guards::{Conditions, Reader, Vocabulary};
use super::lanes::{self, LaneClass};
use crate::combine::greedy::{self, Circumstances};
use crate::float::{DenormalMode, DenormalSet, Denormals, Env, Flags, NszReading};
use crate::ir::{Dialect, Type};
use crate::lang::eval::{Evaluator, NoFacts};
use crate::lang::{
    Expr, ExprKind, Pattern, PatternKind, Query, Rule, RuleId, RuleSet, Shape, Slot, Subtarget,
};
use crate::source::{Symbol, index};

index! { pub InstanceId }
index! { pub CaseId }

/// Beyond this many settings, or types for one rule, the cases are not worked out.
const MOST_CHOICES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// An index into [`Cases::cpus`].
    pub cpus: usize,
    pub circumstances: Circumstances,
    pub case: CaseId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub rule: RuleId,
    /// The type of each node of the left side and then of the results, parents first.
    pub types: Vec<Type>,
    pub conditions: Conditions,
}

/// In ascending order.
pub type Case = Vec<InstanceId>;

pub struct Cases<'r> {
    pub rules: &'r RuleSet,
    /// Subtargets, grouped so that no guard tells those of one group apart.
    pub cpus: Vec<Vec<Subtarget>>,
    pub lanes: Vec<LaneClass>,
    /// For each group of cpus, the plainest come first.
    pub settings: Vec<Setting>,
    pub cases: IndexVec<CaseId, Case>,
    pub instances: IndexVec<InstanceId, Instance>,
    pub vocabulary: Vocabulary,
}

impl<'r> Cases<'r> {
    /// The cases of these rules, or the rules that have too many.
    pub fn new(
        rules: &'r RuleSet,
        subtargets: &[Subtarget],
        covered: &[RuleId],
    ) -> Result<Self, Vec<RuleId>> {
        let of = |&id: &RuleId| &rules.rules[id];
        let lanes = lanes::classes(rules, covered.iter().map(of));
        let needs =
            covered.iter().map(|id| Needs::new(rules, std::iter::once(of(id)))).collect_vec();
        let all = Needs::new(rules, covered.iter().map(of));

        let mut groups = Interner::default();
        let cpus = subtargets.iter().cloned().into_group_map_by(|subtarget| {
            groups.id((subtarget.target, all.cpu_answers(rules, subtarget)))
        });
        let cpus = cpus
            .into_iter()
            .sorted_by_key(|(group, _)| *group)
            .map(|(_, members)| members)
            .collect_vec();
        let circumstances = all.circumstances().take(MOST_CHOICES + 1).collect_vec();
        if circumstances.len() * cpus.len() > MOST_CHOICES {
            return Err(covered.to_vec());
        }

        let mut vocabulary = Vocabulary::new(rules, covered.iter().map(of));
        let (mut instances, mut cases, mut settings) =
            (Interner::default(), Interner::default(), Vec::new());
        let mut known = FxHashMap::<_, Vec<InstanceId>>::default();
        for (group, subtarget) in cpus.iter().map(|group| &group[0]).enumerate() {
            let evaluator = Evaluator::new(rules, subtarget);
            let admitted = covered
                .iter()
                .zip(&needs)
                .filter(|(id, _)| evaluator.admits(of(id).target, of(id).guard.as_ref()));
            let admitted = admitted
                .map(|(&id, needs)| {
                    (id, needs, groups.id((None, needs.cpu_answers(rules, subtarget))))
                })
                .collect_vec();
            for &circumstances in &circumstances {
                let mut case = Case::new();
                for &(id, needs, answers) in &admitted {
                    let key = (id, answers, needs.project(circumstances));
                    if let Entry::Vacant(entry) = known.entry(key) {
                        let found =
                            instantiate(evaluator, id, key.2, needs, &lanes, &mut vocabulary)
                                .ok_or_else(|| vec![id])?;
                        entry.insert(
                            found.into_iter().map(|it| InstanceId::new(instances.id(it))).collect(),
                        );
                    }
                    case.extend(&known[&key]);
                }
                case.sort_unstable();
                settings.push(Setting {
                    cpus: group,
                    circumstances,
                    case: CaseId::new(cases.id(case)),
                });
            }
        }
        let (cases, instances) = (cases.into_items().collect(), instances.into_items().collect());
        Ok(Cases { rules, cpus, lanes, settings, cases, instances, vocabulary })
    }

    /// What is left of the cases among the instances `left`, without those that another includes.
    /// Each comes with the cases that are left exactly so.
    pub fn largest(&self, left: &Case) -> Vec<(Case, Vec<CaseId>)> {
        let is_in = |case: &Case, instance| case.binary_search(&instance).is_ok();
        let rests = self.cases.iter_enumerated().map(|(id, case)| {
            (case.iter().copied().filter(|&it| is_in(left, it)).collect_vec(), id)
        });
        let by_size = rests
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(rest, ids)| (std::cmp::Reverse(rest.len()), ids[0]));
        let mut largest: Vec<(Case, Vec<CaseId>)> = Vec::new();
        for (rest, ids) in by_size.filter(|(rest, _)| !rest.is_empty()) {
            if !largest.iter().any(|(other, _)| rest.iter().all(|&it| is_in(other, it))) {
                largest.push((rest, ids));
            }
        }
        largest
    }

    /// Names some subtargets, briefly where they are all of a target or all there are.
    pub fn cpu_names(&self, some: Vec<&Subtarget>) -> Vec<String> {
        let all = self.cpus.iter().flatten().collect_vec();
        if some.len() == all.len() && all[0].target.is_none() {
            return vec!["every cpu".to_owned()];
        }
        let name = |subtarget: &&Subtarget| {
            let Some(target) = subtarget.target.map(|id| &self.rules.targets[id]) else {
                return "other targets".to_owned();
            };
            let has_all = |alike: &dyn Fn(&Subtarget) -> bool| {
                all.iter().all(|it| !alike(it) || some.contains(it))
            };
            let Some(cpu) = subtarget
                .cpu
                .map(|cpu| &target.cpus[cpu])
                .filter(|_| all.len() == 1 || !has_all(&|it| it.target == subtarget.target))
            else {
                return format!("every {} cpu", target.name);
            };
            let extras = subtarget
                .features
                .iter()
                .filter(|it| !cpu.features.contains(it))
                .map(|it| format!("+{it}"));
            let is_plain = has_all(&|it| (it.target, it.cpu) == (subtarget.target, subtarget.cpu));
            [cpu.name.to_string()].into_iter().chain(extras.filter(|_| !is_plain)).join("")
        };
        some.iter()
            .sorted_by_key(|it| (it.target.is_none(), it.target, it.cpu))
            .map(name)
            .unique()
            .collect()
    }

    pub fn rules_of(&self, instances: impl IntoIterator<Item = InstanceId>) -> Vec<RuleId> {
        instances.into_iter().map(|id| self.instances[id].rule).sorted().dedup().collect()
    }
}

/// Numbers things in the order in which they first come.
struct Interner<T>(FxHashMap<T, usize>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner(FxHashMap::default())
    }
}

impl<T: Eq + std::hash::Hash> Interner<T> {
    fn id(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        self.0.into_iter().sorted_by_key(|(_, id)| *id).map(|(item, _)| item)
    }
}

/// The parts of a setting that some rules depend on.
struct Needs<'r> {
    cpu: Vec<&'r Expr>,
    phases: Vec<Symbol>,
    flags: Flags,
    denormals: bool,
    nsz: bool,
    dialect: bool,
    respects_lane_classes: bool,
}

impl<'r> Needs<'r> {
    fn new(rules: &'r RuleSet, members: impl Iterator<Item = &'r Rule> + Clone) -> Self {
        let expressions =
            members.clone().flat_map(|rule| greedy::expressions(rules, rule)).collect_vec();
        let asks = |query| {
            expressions
                .iter()
                .any(|expr| matches!(expr.kind, ExprKind::Query(asked, _) if asked == query))
        };
        let cpu = expressions
            .iter()
            .copied()
            .filter(|expr| matches!(expr.kind, ExprKind::Feature(_) | ExprKind::CpuProperty(_)));
        let asked = greedy::texts_asked(&expressions, Query::FunctionFlag)
            .into_iter()
            .filter_map(|word| Flags::from_word(word.as_str()));
        // A flag that one rule drops and another requires comes back if the function grants it.
        let dropped: Flags = members.clone().map(|rule| rule.drops).collect();
        let required: Flags = members
            .clone()
            .flat_map(|rule| rule.left.walk())
            .filter_map(|it| Some(it.application()?.flags))
            .collect();
        Needs {
            cpu: cpu.unique_by(|expr| super::text::expression(expr)).collect(),
            phases: greedy::texts_asked(&expressions, Query::Phase),
            flags: asked.collect::<Flags>() | (dropped & required & Flags::FAST),
            denormals: asks(Query::FlushesDenormals)
                || members.clone().any(|rule| rule.denormals.is_some()),
            nsz: asks(Query::NszFreesResult),
            dialect: asks(Query::Dialect),
            respects_lane_classes: members
                .clone()
                .all(|rule| lanes::respects_classes(rule, &expressions)),
        }
    }

    fn cpu_answers(&self, rules: &RuleSet, subtarget: &Subtarget) -> String {
        let answers =
            self.cpu.iter().map(|expr| Evaluator::new(rules, subtarget).value(expr, &NoFacts));
        format!("{:?}", answers.format(" "))
    }

    /// Every combination that makes a difference. A function that treats subnormal operands and
    /// results differently, or chooses at run time, enables only rules that one of these does.
    fn circumstances(&self) -> impl Iterator<Item = Circumstances> {
        fn choices<T: Copy>(needed: bool, all: &[T]) -> Vec<T> {
            all[..if needed { all.len() } else { 1 }].to_vec()
        }
        let modes = [DenormalMode::Ieee, DenormalMode::PreserveSign, DenormalMode::PositiveZero];
        let modes =
            choices(self.denormals, &modes.map(|mode| Denormals { input: mode, output: mode }));
        let flags = self.flags.iter().powerset().map(Flags::from_iter).collect_vec();
        let phases = [None].into_iter().chain(self.phases.iter().copied().map(Some)).collect_vec();
        let readings = choices(self.nsz, &[NszReading::Result, NszReading::Operands]);
        let dialects =
            choices(self.dialect, &[Dialect::Expr, Dialect::Ll, Dialect::Mir, Dialect::Dag]);
        iproduct!(dialects, readings, modes.clone(), modes, phases, flags).map(
            |(dialect, nsz, other_denormals, f32_denormals, phase, flags)| Circumstances {
                env: Env { flags, f32_denormals, other_denormals, strict: false },
                dialect,
                nsz,
                phase,
            },
        )
    }

    /// The plainest circumstances that these rules cannot tell from `all`.
    fn project(&self, mut all: Circumstances) -> Circumstances {
        all.env.flags &= self.flags;
        all.phase = all.phase.filter(|phase| self.phases.contains(phase));
        all.nsz = if self.nsz { all.nsz } else { NszReading::default() };
        all.dialect = if self.dialect { all.dialect } else { Dialect::default() };
        for modes in [&mut all.env.f32_denormals, &mut all.env.other_denormals] {
            if !self.denormals && *modes != Denormals::default() {
                *modes = Denormals {
                    input: DenormalMode::PreserveSign,
                    output: DenormalMode::PreserveSign,
                };
            }
        }
        all
    }
}

/// The rule at each choice of types at which it may fire, unless there are too many.
fn instantiate(
    evaluator: Evaluator,
    id: RuleId,
    circumstances: Circumstances,
    needs: &Needs,
    lanes: &[LaneClass],
    vocabulary: &mut Vocabulary,
) -> Option<Vec<Instance>> {
    let rule = &evaluator.rules.rules[id];
    let elements = rule
        .generics
        .elements
        .iter()
        .map(|choices| choices.iter().copied())
        .multi_cartesian_product();
    let lengths = (0..rule.generics.lanes).map(|_| lanes.iter().copied()).multi_cartesian_product();
    let mut instances = Vec::new();
    for (count, (elements, lengths)) in elements.cartesian_product(lengths).enumerate() {
        (count < MOST_CHOICES).then_some(())?;
        let ty = |shape: Shape| Type {
            element: match shape.element {
                Slot::Fixed(element) => element,
                Slot::Variable(index) => elements[index],
            },
            lanes: match shape.lanes {
                Slot::Fixed(lanes) => lanes,
                Slot::Variable(index) => lengths[index].lanes,
            },
        };
        let nodes = || [&rule.left].into_iter().chain(rule.results()).flat_map(Pattern::walk);
        let possible = nodes().all(|node| {
            let exists = !matches!(node.kind, PatternKind::Literal(number) if number.at(ty(node.shape).element).is_none());
            exists && circumstances.allow(rule, ty(node.shape), DenormalSet::all())
        });
        let is_exact = needs.respects_lane_classes || lengths.iter().all(|class| class.is_single);
        let types =
            rule.variables.iter().map(|variable| is_exact.then(|| ty(variable.shape))).collect();
        let mut reader = Reader { evaluator, circumstances, rule, types, vocabulary };
        if let Some(conditions) = possible.then(|| reader.conditions(ty)).flatten() {
            instances.push(Instance {
                rule: id,
                types: nodes().map(|node| ty(node.shape)).collect(),
                conditions,
            });
        }
    }
    Some(instances)
}
