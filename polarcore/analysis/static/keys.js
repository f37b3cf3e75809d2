/** A shortcut's name, such as "a", "3" or "enter". A layout with no Latin letter on a key goes by the key's place. */
export function keyName({ key, code }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  return (place && !/^[a-z\d]$/i.test(key) ? place : key).toLowerCase();
}
