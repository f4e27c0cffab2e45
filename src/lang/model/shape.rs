//! Types with variables in them, and the types that they become.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Element, Lanes, Type};

/// The type variables of an operator or a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Generics {
    /// What each element variable ranges over.
    pub elements: Vec<Vec<Element>>,
    /// How many lane variables there are. Each ranges over scalars and vectors of every length.
    pub lanes: usize,
}

/// A type in terms of [`Generics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub element: Slot<Element>,
    pub lanes: Slot<Lanes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot<T> {
    Fixed(T),
    Variable(usize),
}

impl From<Type> for Shape {
    fn from(ty: Type) -> Shape {
        Shape { element: Slot::Fixed(ty.element), lanes: Slot::Fixed(ty.lanes) }
    }
}

/// The values found so far for some [`Generics`].
#[derive(Clone, Debug)]
pub struct Instance<'a> {
    generics: &'a Generics,
    elements: SmallVec<[Option<Element>; 4]>,
    lanes: SmallVec<[Option<Lanes>; 4]>,
}

impl Generics {
    /// An instance in which no variable has a value yet.
    pub fn instance(&self) -> Instance<'_> {
        let (elements, lanes) = (smallvec![None; self.elements.len()], smallvec![None; self.lanes]);
        Instance { generics: self, elements, lanes }
    }

    /// The element types that a shape can have.
    pub fn elements_of<'a>(&'a self, shape: &'a Shape) -> &'a [Element] {
        match &shape.element {
            Slot::Fixed(element) => std::slice::from_ref(element),
            Slot::Variable(index) => &self.elements[*index],
        }
    }
}

impl Shape {
    /// The type, if no variable is part of it.
    pub fn fixed(self) -> Option<Type> {
        match (self.element, self.lanes) {
            (Slot::Fixed(element), Slot::Fixed(lanes)) => Some(Type { element, lanes }),
            _ => None,
        }
    }
}

impl Instance<'_> {
    /// Makes `shape` stand for `ty`, if it can. After a failure the instance is of no use.
    pub fn bind(&mut self, shape: Shape, ty: Type) -> bool {
        fn settle<T: Copy + Eq>(slot: Slot<T>, values: &mut [Option<T>], value: T) -> bool {
            match slot {
                Slot::Fixed(fixed) => fixed == value,
                Slot::Variable(index) => *values[index].get_or_insert(value) == value,
            }
        }
        self.generics.elements_of(&shape).contains(&ty.element)
            && settle(shape.element, &mut self.elements, ty.element)
            && settle(shape.lanes, &mut self.lanes, ty.lanes)
    }

    /// The type that `shape` stands for, once its variables have values.
    pub fn ty(&self, shape: Shape) -> Option<Type> {
        fn get<T: Copy>(slot: Slot<T>, values: &[Option<T>]) -> Option<T> {
            match slot {
                Slot::Fixed(fixed) => Some(fixed),
                Slot::Variable(index) => values[index],
            }
        }
        Some(Type {
            element: get(shape.element, &self.elements)?,
            lanes: get(shape.lanes, &self.lanes)?,
        })
    }
}
