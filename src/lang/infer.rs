//! Type inference by unification, for patterns and for expressions.
//!
//! A type is an element and a number of lanes, and the two are solved apart. An unknown element
//! carries the candidates that remain for it.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Generics, Shape, Slot};
use crate::float::Format;
use crate::ir::{Element, Lanes, Type};

/// What is known of one unknown.
#[derive(Clone)]
enum Known<T> {
    Anything,
    /// Never empty.
    OneOf(SmallVec<[T; 8]>),
    SameAs(usize),
}

struct Unknowns<T>(Vec<Known<T>>);

impl<T: Copy + Eq> Unknowns<T> {
    fn add(&mut self, known: Known<T>) -> Slot<T> {
        self.0.push(known);
        Slot::Variable(self.0.len() - 1)
    }

    /// The slot's value if only one is left, or else the unknown that stands for its class.
    fn find(&mut self, slot: Slot<T>) -> Slot<T> {
        let Slot::Variable(mut index) = slot else { return slot };
        while let Known::SameAs(parent) = self.0[index] {
            if let Known::SameAs(grandparent) = self.0[parent] {
                self.0[index] = Known::SameAs(grandparent);
            }
            index = parent;
        }
        match &self.0[index] {
            Known::OneOf(values) if values.len() == 1 => Slot::Fixed(values[0]),
            _ => Slot::Variable(index),
        }
    }

    /// `None` for anything.
    fn candidates(&mut self, slot: Slot<T>) -> Option<SmallVec<[T; 8]>> {
        match self.find(slot) {
            Slot::Fixed(value) => Some(SmallVec::from_slice(&[value])),
            Slot::Variable(index) => match &self.0[index] {
                Known::OneOf(values) => Some(values.clone()),
                _ => None,
            },
        }
    }

    /// What both slots allow, unless that is nothing.
    fn meet(&mut self, a: Slot<T>, b: Slot<T>) -> Option<Known<T>> {
        match (self.candidates(a), self.candidates(b)) {
            (None, None) => Some(Known::Anything),
            (Some(values), None) | (None, Some(values)) => Some(Known::OneOf(values)),
            (Some(mut values), Some(others)) => {
                values.retain(|value| others.contains(value));
                (!values.is_empty()).then_some(Known::OneOf(values))
            }
        }
    }

    fn join(&mut self, a: Slot<T>, b: Slot<T>, both: Known<T>) {
        match (self.find(a), self.find(b)) {
            (Slot::Variable(a), Slot::Variable(b)) => {
                self.0[a.max(b)] = Known::SameAs(a.min(b));
                self.0[a.min(b)] = both;
            }
            (Slot::Variable(index), _) | (_, Slot::Variable(index)) => self.0[index] = both,
            _ => {}
        }
    }

    /// The slot with its unknown renumbered by its place in `seen`, to which it is added.
    fn renumber(&mut self, slot: Slot<T>, seen: &mut Vec<usize>) -> Slot<T> {
        let found = self.find(slot);
        let Slot::Variable(index) = found else { return found };
        Slot::Variable(seen.iter().position(|&other| other == index).unwrap_or_else(|| {
            seen.push(index);
            seen.len() - 1
        }))
    }
}

pub struct Inference {
    elements: Unknowns<Element>,
    lanes: Unknowns<Lanes>,
}

/// Where the variables of one use of an operator start.
#[derive(Clone, Copy)]
pub struct Fresh {
    elements: usize,
    lanes: usize,
}

impl Fresh {
    /// One of the operator's shapes, at this use.
    pub fn shape(self, shape: Shape) -> Shape {
        fn shift<T>(slot: Slot<T>, by: usize) -> Slot<T> {
            if let Slot::Variable(index) = slot { Slot::Variable(index + by) } else { slot }
        }
        Shape {
            element: shift(shape.element, self.elements),
            lanes: shift(shape.lanes, self.lanes),
        }
    }
}

/// The unknowns that remain in a rule, in the order in which they become its [`Generics`].
#[derive(Default)]
pub struct Remaining {
    elements: Vec<usize>,
    lanes: Vec<usize>,
}

impl Remaining {
    pub fn count(&self) -> usize {
        self.elements.len() + self.lanes.len()
    }
}

impl Inference {
    pub fn new() -> Self {
        Inference { elements: Unknowns(Vec::new()), lanes: Unknowns(Vec::new()) }
    }

    pub fn unknown(&mut self) -> Shape {
        Shape {
            element: self.elements.add(Known::Anything),
            lanes: self.lanes.add(Known::Anything),
        }
    }

    /// Any of these elements, of which there is at least one, or a vector of one.
    pub fn one_of(&mut self, elements: &[Element]) -> Shape {
        let element = self.elements.add(Known::OneOf(elements.into()));
        Shape { element, lanes: self.lanes.add(Known::Anything) }
    }

    pub fn instantiate(&mut self, generics: &Generics) -> Fresh {
        let fresh = Fresh { elements: self.elements.0.len(), lanes: self.lanes.0.len() };
        self.elements.0.extend(generics.elements.iter().map(|set| Known::OneOf(set[..].into())));
        self.lanes.0.resize(fresh.lanes + generics.lanes, Known::Anything);
        fresh
    }

    /// Makes two shapes one, or changes nothing and says how they differ.
    pub fn unify(&mut self, found: Shape, expected: Shape) -> Result<(), String> {
        let element = self.elements.meet(found.element, expected.element);
        let Some((element, lanes)) = element.zip(self.lanes.meet(found.lanes, expected.lanes))
        else {
            return Err(format!(
                "expected {}, found {}",
                self.describe(expected),
                self.describe(found)
            ));
        };
        self.elements.join(found.element, expected.element, element);
        self.lanes.join(found.lanes, expected.lanes, lanes);
        Ok(())
    }

    fn describe(&mut self, shape: Shape) -> String {
        let lanes = self.lanes.candidates(shape.lanes).and_then(|lanes| lanes[0]);
        let Some(elements) = self.elements.candidates(shape.element) else {
            return lanes.map_or("a scalar".into(), |lanes| format!("a vector of {lanes} lanes"));
        };
        let mut names =
            elements.iter().map(|&element| Type { element, lanes }.to_string()).collect_vec();
        let last = names.pop().unwrap_or_default();
        if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
    }

    /// The shape in terms of the [`Generics`] that `remaining` will give.
    pub fn generalise(&mut self, shape: Shape, remaining: &mut Remaining) -> Shape {
        let element = self.elements.renumber(shape.element, &mut remaining.elements);
        Shape { element, lanes: self.lanes.renumber(shape.lanes, &mut remaining.lanes) }
    }

    pub fn generics(&mut self, remaining: &Remaining) -> Generics {
        let candidates =
            |&index| self.elements.candidates(Slot::Variable(index)).unwrap_or_default().to_vec();
        Generics {
            elements: remaining.elements.iter().map(candidates).collect(),
            lanes: remaining.lanes.len(),
        }
    }

    /// The type, taking a scalar f32 where there is a choice, and failing that an i32.
    pub fn with_defaults(&mut self, shape: Shape) -> Type {
        const PREFERRED: [Element; 2] = [Element::Float(Format::F32), Element::Int(32)];
        let elements = self.elements.candidates(shape.element).unwrap_or(PREFERRED[..].into());
        let element = PREFERRED.into_iter().find(|it| elements.contains(it)).unwrap_or(elements[0]);
        Type { element, lanes: self.lanes.candidates(shape.lanes).and_then(|lanes| lanes[0]) }
    }
}
