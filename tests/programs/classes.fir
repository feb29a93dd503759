firth 1

; An object is raised, caught, cast and asked for its sound.
type $Noisy: interface []
type $Animal: class (fields [i32])
type $Dog: class (superclass $Animal, interfaces [$Noisy])

field @Animal.legs: i32, owner $Animal, position 1
method @Noisy.sound: fn(ptr) -> ptr, owner $Noisy
method @Dog.sound: fn(ptr) -> ptr, owner $Dog, implementation @bark, overrides [@Noisy.sound]

global @woof: [5 x i8], read_only, initialiser bytes "woof\x00"
global @format: [11 x i8], read_only, initialiser bytes "%s on %d!\n\x00"
function @printf: fn(ptr, ...) -> i32

function @bark: fn(ptr) -> ptr, linkage internal {
block %entry
  (memory %memory) = Start
  Return %memory, @woof
}

function @release: fn() {
block %entry
  (memory %m0) = Start
  (memory %m1, value 0 %dog: ptr) = Alloc(type $Dog, align 4, region heap) %m0, i32 1
  %legs: ptr = Sel(@Animal.legs) %dog
  (memory %m2) = Store(mode i32, align 4) %m1, %legs, i32 4
  Raise %m2, %dog
}

function @main: fn() -> i32 {
block %entry
  (memory %m0) = Start
  (memory %m1, thrown %animal: ptr, regular %returned, exception %raised) = Call(signature fn()) %m0, @release
block %quiet <- %returned
  Return %m1, i32 1
block %handler <- %raised
  (memory %m2, value 0 %noisy: ptr) = Cast($Noisy) %m1, %animal
  (memory %m3, value 0 %code: ptr) = SelMethod(@Noisy.sound) %m2, %noisy
  (memory %m4, value 0 %sound: ptr) = Call(signature fn(ptr) -> ptr) %m3, %code, %noisy
  %legs: ptr = Sel(@Animal.legs) %animal
  (memory %m5, value 0 %count: i32) = Load(mode i32, align 4) %m4, %legs
  (memory %m6) = Call(signature fn(ptr, ..., ptr, i32) -> i32) %m5, @printf, @format, %sound, %count
  Return %m6, i32 0
}
